"""Payloads: JSON, with marks for the values that JSON cannot hold."""

from __future__ import annotations

import sys
from _json import make_encoder
from itertools import chain, filterfalse

from .channel import quote, without_collector

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SAFE = 2**53 - 1
PLAIN = {str, bool, type(None)}
PLAIN_DEPTH = 16
MIN_PACKED_ITEMS = 200
PACKED_WIDTH = 11
ADVICE = {
    "set": "list(x)",
    "frozenset": "list(x)",
    "range": "list(x)",
    "deque": "list(x)",
    "generator": "list(x)",
    "dict_keys": "list(x)",
    "dict_values": "list(x)",
    "dict_items": "list(x)",
    "DataFrame": 'x.to_dict("records")',
    "Series": "x.to_list()",
    "Decimal": "str(x) or float(x)",
    "PosixPath": "str(x)",
    "UUID": "str(x)",
    "date": "x.isoformat()",
    "complex": "[x.real, x.imag]",
    "coroutine": "await x",
}

serialize: Any = make_encoder(None, repr, quote, None, ":", ",", False, False, False)
# By the number of columns.
row_builders: dict[int, Any] = {}


def encode(value: object, root: str) -> str:
    """`root` names the value in error messages."""
    if (type(value) is dict and is_flat(value)) or goes_as_it_is(value):
        return '{"data":' + "".join(serialize(value, 0)) + "}"
    encoder = Encoder(root, packs=True)
    try:
        payload = {"data": encoder.convert(value)}
        if encoder.marks:
            payload["marks"] = encoder.marks
        return "".join(serialize(payload, 0))
    except RecursionError:
        raise ValueError(f"{root} is nested too deeply to cross to the host.") from None


def is_flat(mapping: dict[Any, Any]) -> bool:
    """`is_plain` for a small dict of scalars, which most arguments and rows are."""
    for key, item in mapping.items():
        kind = type(item)
        if type(key) is not str or not (
            kind in PLAIN
            or (kind is int and -SAFE <= item <= SAFE)
            or (kind is float and item and -SAFE <= item <= SAFE)
        ):
            return False
    return True


def goes_as_it_is(value: object) -> bool:
    return not leads_to_floats(value) and is_plain(value)


def leads_to_floats(value: Any) -> bool:
    """Whether the first items lead to a list that is worth packing."""
    for _ in range(PLAIN_DEPTH):
        if type(value) not in (dict, list, tuple):
            break
        if type(value) is not dict and has_long_decimals(value):
            return True
        value = next(iter(value.values() if type(value) is dict else value), None)
    return False


def has_long_decimals(items: Any) -> bool:
    """Judges by a sample whether the list takes less room packed than written out."""
    if len(items) < MIN_PACKED_ITEMS:
        return False
    sample = items[:: len(items) // 16]
    return sum(len(repr(number)) for number in those_of(float, sample)) >= PACKED_WIDTH * len(sample)


def fits_doubles(items: Any) -> bool:
    kinds = set(map(type, items))
    if kinds == {int, float}:
        return bool(max(map(abs, those_of(int, items))) <= SAFE)
    return kinds == {float}


def is_plain(value: object) -> bool:
    """Whether JSON holds it as it is. Looks at a whole level at a time, which keeps the loops in C."""
    level: list[Any] = [value]
    seen: set[int] = set()
    for _ in range(PLAIN_DEPTH):
        kinds = set(map(type, level)) - PLAIN
        if not kinds <= {int, float, dict, list, tuple}:
            return False
        ints, floats, dicts, lists, tuples = (
            those_of(kind, level) if kind in kinds else [] for kind in (int, float, dict, list, tuple)
        )
        if not all(max(map(abs, numbers), default=0) <= SAFE for numbers in (ints, floats)):
            return False
        # NaN spoils a sum, and negative zero shows only in its text.
        if (total := sum(floats)) != total or "-0.0" in map(repr, filterfalse(None, floats)):
            return False
        containers = set(map(id, chain(dicts, lists, tuples)))
        if not containers:
            return True
        if not seen.isdisjoint(containers) or set(map(type, chain.from_iterable(dicts))) - {str}:
            return False
        seen |= containers
        level = list(chain.from_iterable(chain(map(dict.values, dicts), lists, tuples)))
    return False


def those_of(kind: type, items: list[Any]) -> list[Any]:
    return [item for item in items if type(item) is kind]


class Encoder:
    def __init__(self, root: str, packs: bool = False) -> None:
        self.root = root
        self.packs = packs
        self.path: list[str | int] = []
        self.marks: list[tuple[str, list[str | int]]] = []
        self.open: set[int] = set()

    def convert(self, value: Any) -> Any:
        kind = type(value)
        if kind in PLAIN or (kind is dict and is_flat(value)):
            return value
        if issubclass(kind, int):
            return value if -SAFE <= value <= SAFE else self.mark("bigint", convert_digits(int.__repr__, value))
        if issubclass(kind, float):
            return self.convert_float(value)
        if issubclass(kind, str):
            return value
        if self.packs and kind in (list, tuple) and has_long_decimals(value) and fits_doubles(value):
            from _struct import pack

            return self.mark("doubles", to_base64(pack(f"<{len(value)}d", *value)))
        if issubclass(kind, (dict, list, tuple)):
            return self.convert_collection(value)
        if issubclass(kind, (bytes, bytearray, memoryview)):
            return self.mark("bytes", to_base64(value))
        return self.convert_foreign(value)

    def convert_float(self, value: float) -> Any:
        if value and -SAFE <= value <= SAFE:
            return value
        text = float.__repr__(value)
        spellings = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity", "-0.0": "-0"}
        return value if text == "0.0" else self.mark("float", spellings.get(text, text))

    def convert_collection(self, value: Any) -> Any:
        if id(value) in self.open:
            raise self.refuse("contains itself", "Break the cycle")
        self.open.add(id(value))
        is_dict = isinstance(value, dict)
        result = dict(value.items()) if is_dict else list(value)
        for key, item in result.items() if isinstance(result, dict) else enumerate(result):
            if is_dict and not isinstance(key, str):
                raise self.refuse(f"has a key of type {type(key).__name__}", "Convert the keys with str(key)")
            kind = type(item)
            if not (kind in PLAIN or ((kind is int or (kind is float and item)) and -SAFE <= item <= SAFE)):
                self.path.append(key)
                result[key] = self.convert(item)
                self.path.pop()
        self.open.remove(id(value))
        return result

    def convert_foreign(self, value: Any) -> Any:
        numpy, datetime = sys.modules.get("numpy"), sys.modules.get("datetime")
        if numpy and isinstance(value, (numpy.generic, numpy.ndarray)):
            if value.dtype.kind in "biuUSO" or (value.dtype.kind == "f" and value.dtype.itemsize <= 8):
                return items if goes_as_it_is(items := value.tolist()) else self.convert(items)
            raise self.refuse(f"has the numpy type {value.dtype}", "Convert it with x.astype(str) or x.astype(float)")
        # pandas' NaT is a datetime that is not equal to itself.
        if datetime and isinstance(value, datetime.datetime) and value == value:
            if value.utcoffset() is None:
                raise self.refuse("is a datetime with no time zone", "Use x.astimezone() or x.isoformat()")
            text = datetime.datetime.isoformat(value.astimezone(datetime.timezone.utc), timespec="milliseconds")
            return self.mark("date", text.replace("+00:00", "Z"))
        name = type(value).__name__
        advice = "dataclasses.asdict(x)" if hasattr(type(value), "__dataclass_fields__") else ADVICE.get(name)
        raise self.refuse(
            f"is a {name}", f"Convert it with {advice}" if advice else "Convert it to a dict, list or str"
        )

    def mark(self, kind: str, text: str) -> str:
        self.marks.append((kind, self.path[:]))
        return text

    def refuse(self, fault: str, advice: str) -> TypeError:
        place = self.root + "".join(f"[{key!r}]" for key in self.path)
        return TypeError(f"{place} {fault}, which cannot cross to the host. {advice}.")


def decode(payload: dict[str, Any], sent: Any = ()) -> Any:
    """`sent` holds the items that came ahead of the payload."""
    for kind, path in payload.get("marks", ()):
        holder, last = payload, "data"
        for key in path:
            holder, last = holder[last], key
        holder[last] = sent[slice(*holder[last])] if kind == "sent" else revive(kind, holder[last])
    return payload.get("data")


def revive(kind: str, text: Any) -> Any:
    if kind == "table":
        return without_collector(rows_of, text)
    if kind == "strings":
        return text.split("\x7f")
    if kind == "doubles":
        doubles = memoryview(revive("bytes", text)).cast("d")
        return [int(number) if number.is_integer() else number for number in doubles]
    if kind == "bytes":
        import binascii

        return binascii.a2b_base64(text)
    if kind == "date":
        import datetime

        return datetime.datetime.fromisoformat(text.replace("Z", "+00:00"))
    return convert_digits(int, text) if kind == "bigint" else float(text)


def rows_of(table: list[list[Any]]) -> Any:
    """A dict display is three times as quick as `dict(zip(...))`. Only numbers go into its source."""
    width = len(table[0])
    if width not in row_builders:
        keys, values = ("".join(f"{letter}{n}," for n in range(width)) for letter in "kv")
        fields = "".join(f"k{n}:v{n}," for n in range(width))
        row_builders[width] = eval(f"lambda rows,{keys}:[{{{fields}}} for {values} in rows]", {})
    return row_builders[width](zip(*table[1:]), *table[0])


def convert_digits(convert: Any, value: Any) -> Any:
    """Converts between an integer and its digits, past the length at which Python refuses to."""
    try:
        return convert(value)
    except ValueError:
        limit = sys.get_int_max_str_digits()
        sys.set_int_max_str_digits(0)
        try:
            return convert(value)
        finally:
            sys.set_int_max_str_digits(limit)


def to_base64(data: Any) -> str:
    import binascii

    return binascii.b2a_base64(bytes(data), newline=False).decode()
