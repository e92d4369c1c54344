"""Instruction formats: which bits hold what. The layouts themselves are in data/formats.txt."""

import os

from wavec.native import Final, final

# The scalar and vector ALU formats come first, because the encoder tests for them by range.
SOPP: Final = 0
SOPC: Final = 1
SOP1: Final = 2
SOPK: Final = 3
SOP2: Final = 4
VOP1: Final = 5
VOPC: Final = 6
VOP2: Final = 7
VOP3P: Final = 8
VOP3: Final = 9
VOPD: Final = 10
VINTRP: Final = 11
VINTERP: Final = 12
LDSDIR: Final = 13
SMEM: Final = 14
DS: Final = 15
FLAT: Final = 16  # also global and scratch: the segment is the top of the opcode number
MUBUF: Final = 17
MTBUF: Final = 18
MIMG: Final = 19
VSAMPLE: Final = 20
EXP: Final = 21
DPP: Final = 22
DPP8: Final = 23
SDWA: Final = 24
NO_FORMAT: Final = 25

FORMAT_NAMES: Final = [
    "sopp", "sopc", "sop1", "sopk", "sop2", "vop1", "vopc", "vop2", "vop3p", "vop3", "vopd", "vintrp", "vinterp",
    "ldsdir", "smem", "ds", "flat", "mubuf", "mtbuf", "mimg", "vsample", "exp", "dpp", "dpp8", "sdwa",
]  # fmt: skip


def read_data(name: str) -> bytes:
    with open(os.path.join(os.path.dirname(__file__), "data", name + ".txt"), "rb") as file:
        return file.read()


@final
class Words:
    """Up to three words of machine code. They are kept apart so that compiled arithmetic stays within a register."""

    def __init__(self, first: int = 0, second: int = 0, third: int = 0) -> None:
        self.first = first
        self.second = second
        self.third = third

    def put(self, field: Field, value: int) -> None:
        bits = (value >> field.scale & field.mask) << field.shift
        if field.word == 0:
            self.first |= bits
        elif field.word == 1:
            self.second |= bits
        else:
            self.third |= bits
        if field.rest is not None:
            self.put(field.rest, value >> field.width)

    def put_all(self, layout: Layout, values: dict[str, int] | None) -> None:
        if values is not None:
            for name, value in values.items():
                self.put(layout.field(name), value)

    def without(self, other: Words) -> Words:
        return Words(self.first & ~other.first, self.second & ~other.second, self.third & ~other.third)

    def bit_count(self) -> int:
        return self.first.bit_count() + self.second.bit_count() + self.third.bit_count()

    def get(self, field: Field) -> int:
        word = self.first if field.word == 0 else self.second if field.word == 1 else self.third
        value = (word >> field.shift & field.mask) << field.scale
        return value if field.rest is None else value | self.get(field.rest) << field.width


@final
class Field:
    def __init__(self, low: int, width: int, scale: int = 0, rest: Field | None = None) -> None:
        self.word = low // 32
        self.shift = low % 32
        self.width = width
        self.mask = (1 << width) - 1
        self.scale = scale  # low bits of the value that are left out
        self.rest = rest  # where the bits above `width` go
        self.limit: int = 1 << width + scale if rest is None else rest.limit << width  # values lie below this


# Stands for a field that a format lacks: it takes any value, and reads as 0.
NO_FIELD: Final = Field(0, 0)


def _parse_field(text: str) -> Field:
    piece, _, rest = text.partition("+")
    bits, _, divisor = piece.partition("/")
    high, _, low = bits.partition(":")
    start = int(low or high)
    scale = int(divisor or "1").bit_length() - 1
    return Field(start, int(high) - start + 1, scale, _parse_field(rest) if rest else None)


def parse_fields(text: str) -> dict[str, Field]:
    """Reads NAME=HIGH:LOW items, as in data/formats.txt."""
    return {item.partition("=")[0]: _parse_field(item.partition("=")[2]) for item in text.split()}


@final
class Layout:
    """One format on one chip. The fields that every memory instruction needs are attributes too."""

    def __init__(self, format: int, size: int, mark: str, fields: str) -> None:
        self.format = format
        self.size = size  # in words, without a literal
        self.mark = int(mark.replace("x", "0").ljust(32, "0"), 2)
        self.mark_mask = int(mark.replace("0", "1").replace("x", "0").ljust(32, "0"), 2)
        self.fields = parse_fields(fields)
        self.op = self.field("op")
        self.offset = self.field("offset")
        self.acc = self.field("acc")
        self.sve = self.field("sve")

    def field(self, name: str) -> Field:
        return self.fields.get(name, NO_FIELD)


NO_LAYOUT: Final = Layout(NO_FORMAT, 0, "x", "")


@final
class Layouts:
    """The formats of one chip level, each parsed when it is first needed."""

    def __init__(self, level: int) -> None:
        self.rows: dict[int, str] = {}
        self.parsed: dict[int, Layout] = {}
        for line in read_data("formats").decode().splitlines():
            if not line.startswith("#"):
                name, levels, rest = line.split(None, 2)
                first, _, last = levels.partition("-")
                if int(first) <= level <= int(last):
                    self.rows[FORMAT_NAMES.index(name)] = rest

    def get(self, format: int) -> Layout:
        layout = self.parsed.get(format)
        if layout is None:
            parts = self.rows[format].split(None, 2)
            layout = self.parsed.setdefault(format, Layout(format, int(parts[0]), parts[1], parts[2]))
        return layout

    def matching(self, first_word: int) -> Layout:
        """The format of the instruction that starts with this word, or NO_LAYOUT."""
        for format in self.rows:
            layout = self.get(format)
            if format < DPP and first_word & layout.mark_mask == layout.mark:
                return layout
        return NO_LAYOUT
