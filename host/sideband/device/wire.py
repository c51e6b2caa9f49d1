"""How messages are declared, and how they become bytes, frames and C structures."""

import re
import struct
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from enum import IntEnum
from functools import cache
from typing import Annotated, Any, ClassVar, NamedTuple, Self, TypeVar, dataclass_transform

import numpy as np
from cobs import cobs

HEADER = struct.Struct("<BBH")  # version, type, sequence: the same in every version
MAX_PAYLOAD_BYTES = 904
_CRC_BYTES = 4
_MAX_WIRE_BYTES = 2 * MAX_PAYLOAD_BYTES
_C_TYPES = {"B": "uint8_t", "?": "uint8_t", "H": "uint16_t", "h": "int16_t", "I": "uint32_t"}
_C_TYPES |= {"i": "int32_t", "f": "float", "s": "uint8_t", "*": "uint8_t"}

# A field is another message, or is annotated with a code of the `struct` module. A count makes an
# array, and "900*" stands for up to 900 bytes at the end of a message.
Bool = Annotated[bool, "?"]
U8 = Annotated[int, "B"]
I16 = Annotated[int, "h"]
U32 = Annotated[int, "I"]
F32 = Annotated[float, "f"]


@dataclass(frozen=True)
class Field:
    name: str
    kind: Any  # int, float, bool, bytes, a tuple, an enumeration or a message
    code: str  # one letter; "s" for a message
    count: int

    @property
    def nested(self) -> bool:
        return isinstance(self.kind, type) and issubclass(self.kind, Message)

    @property
    def size(self) -> int:
        return self.count * struct.calcsize(self.code.replace("*", "s"))


class Message:
    """Little-endian fields, each at a multiple of its size, so that C reads them in place."""

    TYPE: ClassVar[int | None]

    @classmethod
    @cache
    def layout(cls) -> list[Field]:
        layout = []
        for item in fields(cls):  # type: ignore[arg-type]
            kind: Any = item.type
            if hasattr(kind, "__metadata__"):
                kind, (code,) = kind.__origin__, kind.__metadata__
                layout.append(Field(item.name, kind, code[-1], int(code[:-1] or 1)))
            else:
                layout.append(Field(item.name, kind, "s", kind.size()))
        return layout

    @classmethod
    @cache
    def size(cls) -> int:
        """The most bytes that it takes."""
        return sum(field.size for field in cls.layout())

    def pack(self) -> bytes:
        parts = []
        for field in self.layout():
            value = getattr(self, field.name)
            if field.nested:
                parts.append(value.pack())
            elif field.code == "*":
                parts.append(value)
            else:
                values = value if isinstance(value, tuple) else (value,)
                parts.append(struct.pack(f"<{field.count}{field.code}", *values))
        return b"".join(parts)

    @classmethod
    def unpack(cls, payload: bytes) -> Self:
        """Raises ValueError for bytes that are no such message."""
        values, at = [], 0
        for field in cls.layout():
            part = payload[at : at + field.size]
            at += len(part)
            if len(part) < field.size and field.code != "*":
                raise ValueError(f"too short for a {cls.__name__}")
            if field.nested:
                values.append(field.kind.unpack(part))
            elif field.kind is bytes:
                values.append(part)
            else:
                items = struct.unpack(f"<{field.count}{field.code}", part)
                values.append(items if field.count > 1 else field.kind(items[0]))
        if at < len(payload):
            raise ValueError(f"too long for a {cls.__name__}")
        return cls(*values)

    @classmethod
    def c_name(cls) -> str:
        return f"msg_{snake_case(cls.__name__)}"

    @classmethod
    def c_struct(cls) -> str:
        lines = []
        for field in cls.layout():
            if field.nested:
                lines.append(f"    {field.kind.c_name()}_t {field.name};\n")
            else:
                array = f"[{field.count}]" if field.count > 1 else ""
                lines.append(f"    {_C_TYPES[field.code]} {field.name}{array};\n")
        name = f"{cls.c_name()}_t"
        check = f'_Static_assert(sizeof({name}) == {cls.size()}, "a field is out of line");'
        return f"typedef struct {{\n{''.join(lines)}}} {name};\n{check}"


MESSAGES: list[type[Message]] = []  # in the order of their declaration
_M = TypeVar("_M", bound=Message)


@dataclass_transform(frozen_default=True)
def message(type_code: int | None = None) -> Callable[[type[_M]], type[_M]]:
    """Declare a message. One with no type code travels only inside others."""

    def declare(cls: type[_M]) -> type[_M]:
        cls.TYPE = type_code
        MESSAGES.append(dataclass(frozen=True)(cls))
        return cls

    return declare


def enumerations() -> list[type[IntEnum]]:
    """Those that the messages use."""
    kinds = (field.kind for each in MESSAGES for field in each.layout())
    return list(dict.fromkeys(k for k in kinds if isinstance(k, type) and issubclass(k, IntEnum)))


def snake_case(name: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()


class Frame(NamedTuple):
    version: int
    type: int
    sequence: int
    payload: bytes

    def encode(self) -> bytes:
        """The zero in front ends whatever half frame or noise went before."""
        body = HEADER.pack(self.version, self.type, self.sequence) + self.payload
        return b"\0" + cobs.encode(body + zlib.crc32(body).to_bytes(_CRC_BYTES, "little")) + b"\0"


class FrameReader:
    """Finds the intact frames in a stream of bytes, and counts the others."""

    def __init__(self) -> None:
        self.bad_frames = 0
        self._rest = b""

    def feed(self, data: bytes) -> Iterator[Frame]:
        *pieces, rest = (self._rest + data).split(b"\0")
        self._rest = rest[:_MAX_WIRE_BYTES]
        for piece in filter(None, pieces):
            try:
                decoded = cobs.decode(piece)
            except cobs.DecodeError:
                decoded = b""
            body, crc = decoded[:-_CRC_BYTES], int.from_bytes(decoded[-_CRC_BYTES:], "little")
            if len(body) >= HEADER.size and zlib.crc32(body) == crc:
                version, type_code, sequence = HEADER.unpack_from(body)
                yield Frame(version, type_code, sequence, body[HEADER.size :])
            else:
                self.bad_frames += 1


def pack_counts(counts: np.ndarray) -> bytes:
    """Two 12-bit counts in three bytes, the first in the low bits."""
    pairs = counts.astype("<u4").reshape(-1, 2)
    both = np.ascontiguousarray(pairs[:, 0] | pairs[:, 1] << 12, dtype="<u4")
    return both.view(np.uint8).reshape(-1, 4)[:, :3].tobytes()


def unpack_counts(packed: bytes) -> np.ndarray:
    low, middle, high = np.frombuffer(packed, np.uint8).reshape(-1, 3).T.astype(np.uint16)
    return np.stack([low | (middle & 0xF) << 8, middle >> 4 | high << 4], axis=1).ravel()
