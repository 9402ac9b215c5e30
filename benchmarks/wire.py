"""Reads and writes the wire format of protocol buffers."""

from collections.abc import Iterator


def varint(value: int) -> bytes:
    digits = bytearray()
    while value > 127:
        digits.append(value & 127 | 128)
        value >>= 7
    digits.append(value)
    return bytes(digits)


def header(tag: int, size: int) -> bytes:
    """What comes before a message of `size` bytes."""
    return varint(tag << 3 | 2) + varint(size)


def field(tag: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return varint(tag << 3) + varint(value)
    data = value.encode() if isinstance(value, str) else value
    return header(tag, len(data)) + data


def read_varint(data: bytes, at: int) -> tuple[int, int]:
    """The value, and where it ends."""
    value = shift = 0
    while data[at] > 127:
        value |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
    return value | data[at] << shift, at + 1


def fields(message: bytes) -> Iterator[tuple[int, int | bytes, bytes]]:
    """The tag, the value and the whole encoding of each field."""
    at = 0
    while at < len(message):
        start = at
        key, at = read_varint(message, at)
        value: int | bytes
        if key & 7 == 0:
            value, at = read_varint(message, at)
        else:
            size, at = read_varint(message, at) if key & 7 == 2 else ({1: 8, 5: 4}[key & 7], at)
            value, at = message[at : at + size], at + size
        yield key >> 3, value, message[start:at]


def messages(message: bytes, tag: int) -> list[bytes]:
    return [value for own, value, _ in fields(message) if own == tag and isinstance(value, bytes)]


def number(message: bytes, tag: int) -> int:
    """A field that is left out is 0."""
    return next((v for own, v, _ in fields(message) if own == tag and isinstance(v, int)), 0)
