"""The part of MessagePack that code object metadata uses."""

import struct

from librt.strings import BytesWriter, write_u16_be, write_u32_be

from wavec.native import Final, final
from wavec.quoting import to_bytes, to_text

_MAX_DEPTH: Final = 64
_CONSTANTS: Final[dict[int, object]] = {0xC0: None, 0xC2: False, 0xC3: True}
_NUMBER_LAYOUTS: Final = "fdBHIQbhiq"  # of the tags from 0xCA on


def pack(value: object) -> bytes:
    out = BytesWriter()
    _write(out, value)
    return out.getvalue()


def _write(out: BytesWriter, value: object) -> None:
    if isinstance(value, str):
        _write_string(out, value)
    elif isinstance(value, bool):
        out.append(0xC3 if value else 0xC2)
    elif isinstance(value, int):
        _write_integer(out, value)
    elif isinstance(value, list):
        _write_count(out, len(value), 0x90, 0xDC)
        for item in value:
            _write(out, item)
    else:
        assert isinstance(value, dict)
        _write_count(out, len(value), 0x80, 0xDE)
        for key, item in value.items():
            _write(out, key)
            _write(out, item)


def _write_string(out: BytesWriter, text: str) -> None:
    raw = text.encode() if text.isascii() else to_bytes(text)
    if len(raw) < 32:
        out.append(0xA0 | len(raw))
    else:
        _write_sized(out, len(raw), 0xD9)
    out.write(raw)


def _write_integer(out: BytesWriter, value: int) -> None:
    if -32 <= value < 128:
        out.append(value & 0xFF)
    elif 0 <= value <= 0xFFFFFFFF:
        _write_sized(out, value, 0xCC)
    else:
        out.write(struct.pack(">Bq", 0xD3, value) if value < 0 else struct.pack(">BQ", 0xCF, value))


def _write_count(out: BytesWriter, count: int, short_tag: int, long_tag: int) -> None:
    if count < 16:
        out.append(short_tag | count)
    else:
        _write_wide(out, count, long_tag)


def _write_sized(out: BytesWriter, value: int, byte_tag: int) -> None:
    """Three tags in a row stand for 8, 16 and 32 bits."""
    if value <= 0xFF:
        out.append(byte_tag)
        out.append(value)
    else:
        _write_wide(out, value, byte_tag + 1)


def _write_wide(out: BytesWriter, value: int, half_tag: int) -> None:
    if value <= 0xFFFF:
        out.append(half_tag)
        write_u16_be(out, value)
    else:
        out.append(half_tag + 1)
        write_u32_be(out, value)


def unpack(data: bytes) -> object:
    """Raises ValueError, whose message continues a sentence about the data."""
    return _Unpacker(data).value(0)


@final
class _Unpacker:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.at = 0

    def take(self, size: int) -> bytes:
        self.at += size
        if self.at > len(self.data):
            raise ValueError("is cut short")
        return self.data[self.at - size : self.at]

    def count(self, log_size: int) -> int:
        return int.from_bytes(self.take(1 << log_size), "big")

    def value(self, depth: int) -> object:
        if depth > _MAX_DEPTH:
            raise ValueError("is nested too deeply")
        tag = self.count(0)
        if tag < 0x80 or tag >= 0xE0:
            return tag if tag < 0x80 else tag - 0x100
        if tag < 0x90 or tag >= 0xDE:
            return self.map(tag - 0x80 if tag < 0x90 else self.count(tag - 0xDD), depth)
        if tag < 0xA0 or tag >= 0xDC:
            return [self.value(depth + 1) for _ in range(tag - 0x90 if tag < 0xA0 else self.count(tag - 0xDB))]
        if tag < 0xC0 or tag >= 0xD9:
            return to_text(self.take(tag - 0xA0 if tag < 0xC0 else self.count(tag - 0xD9)))
        if tag in _CONSTANTS:
            return _CONSTANTS[tag]
        if 0xC4 <= tag <= 0xC6:
            return self.take(self.count(tag - 0xC4))
        if 0xCA <= tag <= 0xD3:
            layout = ">" + _NUMBER_LAYOUTS[tag - 0xCA]
            return struct.unpack(layout, self.take(struct.calcsize(layout)))[0]
        raise ValueError(f"has the unknown tag {tag:#x}")

    def map(self, count: int, depth: int) -> dict[object, object]:
        result: dict[object, object] = {}
        for _ in range(count):
            key = self.value(depth + 1)
            if not isinstance(key, (str, int)):
                raise ValueError("has a key that is neither a string nor an integer")
            result[key] = self.value(depth + 1)
        return result
