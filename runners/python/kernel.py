"""The main loop: takes a job, does it, answers."""

from __future__ import annotations

import _thread
import builtins
import os
import site
import sys

from . import Bundle, cells, channel, streams
from .cells import namespace
from .channel import JOBS, quote, send

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from collections.abc import Callable
    from typing import Any

    from .channel import Frame
else:
    import _signal as signal

MAX_VALUE_CHARACTERS = 8 << 20
MAIN_THREAD = _thread.get_ident()

tool_names: list[str] = []
# The names that the host has been told of, in the order of the namespace.
known: dict[str, Any] = {}
# Modules that are loaded later take part through these.
before_job: list[Callable[[], object]] = []
after_cell: list[Callable[[], object]] = []
idle: Callable[[], None] | None = None
interrupted: Callable[[str], str] | None = None
# A signal found no job. It may have overtaken the next one, so the host is told when that starts.
missed_interrupt = False


class ToolError(Exception):
    """A host tool failed, or refused the call."""

    __module__ = "builtins"


class Tools:
    """The host's tools: `tool.name(key=value)`, `tool.name({...})` or `tool["a-b.c"](...)`."""

    def __getitem__(self, name: str) -> Callable[..., Any]:
        from . import tools

        return tools.Tool(name)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_") and name not in tool_names:
            raise AttributeError(name)
        found = vars(self)[name] = self[name]
        return found

    def __iter__(self) -> Any:
        return iter(tool_names)

    __dir__ = __iter__

    def __repr__(self) -> str:
        return f"<tools: {', '.join(tool_names) or 'none'}>"


def lazy(module: str, name: str) -> Any:
    def helper(*args: object, **options: object) -> Any:
        return getattr(getattr(__import__("", globals(), None, [module], 1), module), name)(*args, **options)

    helper.__name__ = helper.__qualname__ = name
    helper.__module__ = "builtins"
    return helper


def prepare() -> None:
    namespace.update(__loader__=sys.modules["__main__"].__loader__, __annotations__={})
    sys.modules["__main__"] = cells.main
    sys.argv = [""]
    # The usual `exit` also closes standard input.
    helpers = {"print": streams.Printer().print, "exit": sys.exit, "quit": sys.exit}
    helpers.update({name: lazy("helpers", name) for name in ("progress", "parallel", "read", "write")})
    vars(builtins).update(helpers, tool=Tools(), tool_schema=lazy("tools", "tool_schema"), ToolError=ToolError)
    vars(builtins).update(display=lazy("displays", "display"), _=None, _error=None)
    os.system = lazy("shell", "system")
    os.system.__module__ = "os"
    os.set_inheritable(3, False)
    os.set_inheritable(4, False)
    os.register_at_fork(after_in_child=channel.detach)
    signal.signal(signal.SIGINT, on_interrupt)
    if "linecache" in sys.modules:
        cells.teach_linecache(sys.modules["linecache"])
    # Something in site-packages may have imported early what `imports` adapts.
    if "threading" in sys.modules or "inspect" in sys.modules:
        from . import imports  # noqa: F401
    Bundle.watching = True


def on_interrupt(_: int, frame: Any) -> None:
    if os.getpid() != channel.owner:
        raise KeyboardInterrupt
    from . import interrupts

    interrupts.arrive(frame)


def announce() -> None:
    version, executable = quote(sys.version.split()[0]), quote(sys.executable)
    # Path files, which is how editable installs work, are read only at the start.
    folders = ",".join(map(quote, [*site.getsitepackages(), site.getusersitepackages()]))
    fields = f'"version":{version},"executable":{executable},"pid":{os.getpid()},"readAtStart":[{folders}]'
    send(f'{{"type":"ready",{fields}}}\n')


def serve() -> None:
    prepare()
    tool_names.extend(channel.receive(JOBS)["tools"])
    announce()
    while True:
        try:
            if idle:
                idle()
            job = channel.receive(JOBS)
            if job["type"] == "fork":
                lazy("fork", "fork")(job["tag"])
            else:
                answer(job)
        except BaseException as error:
            lazy("errors", "report_between_jobs")(error)


def answer(job: Frame) -> None:
    for action in before_job:
        action()
    streams.current = 1
    try:
        fields = perform(job)
    except BaseException as error:
        name = quote(type(error).__name__)
        fields = f',"error":{{"name":{name},"message":"","stack":{name}}}'
    if interrupted:
        fields = interrupted(fields)
    streams.settle(fields.startswith((',"error"', ',"stopped"')))
    if os.getpid() != channel.owner:
        os._exit(0)
    if signal.getsignal(signal.SIGINT) is not on_interrupt:
        signal.signal(signal.SIGINT, on_interrupt)
    try:
        send(f'{{"type":"done","id":{job["id"]}{fields}{changed_names()}}}\n')
    except ValueError as error:
        send(f'{{"type":"done","id":{job["id"]}{lazy("errors", "describe")(error)}}}\n')


def perform(job: Frame) -> str:
    """Gives the fields of `done`. An interrupt is raised only while this function is on the stack."""
    global missed_interrupt
    try:
        if missed_interrupt:
            missed_interrupt = False
            send(f'{{"type":"started","id":{job["id"]}}}\n')
        if channel.deferred:
            channel.deferred()
        if job["type"] == "run":
            return run(job["code"], job["name"])
        from . import requests

        return requests.answer(job)
    except BaseException as error:
        if interrupted and isinstance(error, KeyboardInterrupt):
            raise
        from . import errors

        return errors.fail(error, is_cell=job["type"] == "run")


def run(code: str, name: str) -> str:
    if "\r" in code:
        code = code.replace("\r\n", "\n").replace("\r", "\n")
    cells.sources[name] = code
    if "__builtins__" not in namespace:
        namespace.update(__name__="__main__", __spec__=None, __builtins__=builtins)
    try:
        value = cells.evaluate(code, name)
        if value is None:
            return ""
        # A `_` left by `for _ in …` would hide the value. One that is a function, as for gettext, is the cell's own.
        if "_" in namespace and (not callable(namespace["_"]) or namespace["_"] is vars(builtins).get("_")):
            namespace["_"] = value
        vars(builtins)["_"] = value
        if type(value) in (str, bool, float) or (type(value) is int and value.bit_length() < 2000):
            text = repr(value)
            if len(text) < MAX_VALUE_CHARACTERS:
                return f',"value":{quote(text)}'
        from . import results

        return results.describe(value)
    finally:
        for action in after_cell:
            action()


def changed_names() -> str:
    """New names stand at the end of the namespace, so the cost does not grow with it unless one was deleted."""
    global known
    made, gone = [], []
    now, then = reversed(namespace), reversed(known)
    try:
        while (name := next(now)) not in known:
            made.append(name)
        exact = name == next(then) and next(now) == next(then) and len(known) + len(made) == len(namespace)
    except (RuntimeError, StopIteration):
        exact = False
    if exact:
        if not made:
            return ""
        made.reverse()
        known.update(dict.fromkeys(made))
    else:
        before, known = known, dict.fromkeys(namespace)
        made, gone = [name for name in known if name not in before], [name for name in before if name not in known]
    names, deleted = (",".join(map(quote, filter(is_variable, group))) for group in (made, gone))
    return f',"names":[{names}],"gone":[{deleted}]'


def is_variable(name: object) -> bool:
    return type(name) is str and name != "_" and not (name.startswith("__") and name.endswith("__"))
