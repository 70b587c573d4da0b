"""Turns SIGINT into a KeyboardInterrupt that a cell can clean up after but not swallow.

For the first second, `except` and `finally` blocks and `with` exits run undisturbed; any other line of the cell raises
the interrupt again. After that, every line does.
"""

from __future__ import annotations

import _thread
import sys
from time import monotonic

from . import cells, channel, is_library, kernel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from types import FrameType
    from typing import Any

CLEAN_UP_SECONDS = 1.0

# Set while an event loop runs the job. Given the stack, it says whether it will stop the job without an exception.
divert: Callable[[list[FrameType]], bool] | None = None
stop: Stop | None = None


class Stop:
    """One job being stopped."""

    def __init__(self, stack: list[FrameType]) -> None:
        self.deadline = monotonic() + CLEAN_UP_SECONDS
        self.at = locate(stack)
        self.raised = False
        # Python may report a line between raising an exception and entering its handler.
        self.just_raised = False
        self.earlier_trace = sys.gettrace()
        self.earlier_hook, sys.unraisablehook = sys.unraisablehook, self.report_unraisable
        # The frames being traced, each with the line that it ran last.
        self.lines: dict[FrameType, int] = {}
        self.tried: set[tuple[FrameType, int]] = set()

    def report_unraisable(self, failure: Any) -> None:
        """An interrupt that lands in a finalizer is dropped, and the cell's next line raises it again."""
        if failure.exc_type is not KeyboardInterrupt:
            self.earlier_hook(failure)

    def is_patient(self) -> bool:
        return monotonic() < self.deadline

    def throw(self) -> None:
        if _thread.get_ident() == kernel.MAIN_THREAD:
            self.raised = True
            channel.deferred = None
            raise KeyboardInterrupt

    def watch(self, frames: Iterable[FrameType]) -> None:
        for frame in frames:
            if not is_library(frame.f_code.co_filename):
                self.lines.setdefault(frame, line_of(frame))
                frame.f_trace = frame.f_trace if isinstance(frame.f_trace, Tracer) else Tracer()
        sys.settrace(self.enter)

    def enter(self, frame: FrameType, *_: object) -> Any:
        """A cell's last expression runs in a frame of its own."""
        if frame.f_code.co_name == "<module>" and frame.f_code.co_filename in cells.sources:
            self.watch([frame])

    def allows(self, frame: FrameType) -> bool:
        """Whether the line that is about to run is clean-up."""
        line, previous = frame.f_lineno, self.lines[frame]
        self.lines[frame] = line
        if self.is_patient() and self.raised and (self.just_raised or is_unwinding()):
            return True
        from . import syntax

        blocks = syntax.blocks_of(frame.f_code.co_filename)
        # An exception raised on a `try:` line escapes the blocks around it, so that is the last resort.
        if line in blocks.tries and (frame, line) not in self.tried:
            self.tried.add((frame, line))
            return True
        return self.is_patient() and blocks.is_clean_up(line, previous)


class Tracer:
    """Python stops tracing when a trace function raises, and drops it. Being dropped, this one starts it again."""

    @staticmethod
    def __call__(frame: FrameType, event: str, detail: Any) -> Any:
        if not stop or frame not in stop.lines:
            return
        if event == "line" and not stop.allows(frame):
            stop.throw()
        stop.just_raised = event == "exception" and not issubclass(detail[0], Exception)

    def __del__(self) -> None:
        if stop and sys.gettrace() is None and _thread.get_ident() == kernel.MAIN_THREAD:
            stop.watch(stack_from(sys._getframe()))


def arrive(frame: FrameType) -> None:
    global stop
    stack = stack_from(frame)
    if not any(each.f_code is kernel.perform.__code__ for each in stack):
        kernel.missed_interrupt = True
        return
    if stop is None:
        stop = Stop(stack)
        kernel.interrupted = finish
    # A traced loop spends most of its time in this module, so that cannot be a shelter for long.
    if (stop.is_patient() and any(each.f_globals is globals() for each in stack)) or (divert and divert(stack)):
        return
    stop.watch(stack)
    if is_in_channel(stack):
        channel.deferred = None if stop.raised else stop.throw
    elif not stop.is_patient() or not (is_importing(stack) or (stop.raised and is_cleaning_up(stop, stack))):
        stop.throw()


def finish(fields: str) -> str:
    """Gives the fields of `done`. A job that reached its end before the interrupt could be raised keeps its own."""
    global stop
    ended, stop = stop, None
    kernel.interrupted = channel.deferred = None
    assert ended
    sys.settrace(ended.earlier_trace)
    sys.unraisablehook = ended.earlier_hook
    for frame in ended.lines:
        frame.f_trace = None
    if not ended.raised:
        return fields
    return ',"stopped":true' + (f',"at":{channel.quote(ended.at)}' if ended.at else "")


def stack_from(frame: FrameType | None) -> list[FrameType]:
    """Innermost first."""
    stack = []
    while frame:
        stack.append(frame)
        frame = frame.f_back
    return stack


def locate(stack: list[FrameType]) -> str | None:
    frame = next((each for each in stack if each.f_code.co_filename in cells.sources), None)
    return frame and f"{frame.f_code.co_filename}:{line_of(frame)}"


def line_of(frame: Any) -> int:
    """A jump may have no line of its own."""
    if frame.f_lineno is not None:
        return int(frame.f_lineno)
    return int([1, *(line for start, _, line in frame.f_code.co_lines() if line and start <= frame.f_lasti)][-1])


def is_in_channel(stack: list[FrameType]) -> bool:
    """Whether an exception could tear or lose a frame."""
    return any(each.f_globals is vars(channel) for each in stack) and not stack[0].f_code.co_name.startswith("blocked_")


def is_importing(stack: list[FrameType]) -> bool:
    """A library whose import is cut short often cannot be imported again."""
    return any(each.f_code.co_name == "<module>" and is_library(each.f_code.co_filename) for each in stack[:-1])


def is_unwinding() -> bool:
    """Whether an interrupt or a cancellation is being handled."""
    error = sys.exc_info()[1]
    while isinstance(error, Exception):
        error = error.__context__
    return error is not None


def is_cleaning_up(stop: Stop, stack: list[FrameType]) -> bool:
    if is_unwinding():
        return True
    from . import syntax

    watched = (frame for frame in stack if frame in stop.lines)
    return any(line_of(frame) in syntax.blocks_of(frame.f_code.co_filename).finals for frame in watched)
