"""Reads opcodes from the tables in data/, one row when it is first asked for. docs/isa.md describes the rows."""

from wavec.isa import formats, opcode
from wavec.isa.formats import FORMAT_NAMES, Layouts, Words, read_data
from wavec.isa.opcode import Opcode, Slot
from wavec.isa.processors import LEVELS
from wavec.native import Final, final

TABLES: Final = ("scalar", "vector", "compare", "lds", "memory")
_TIED_SUFFIX: Final = "_tied"

# Each list is in the order of the constants that its words stand for.
_UNITS: Final = [
    "pseudo", "salu", "control", "valu", "smem", "lds", "flat", "global", "scratch", "buffer", "image", "export",
]  # fmt: skip
_TYPES: Final = [
    "bits", "i16", "f16", "bf16", "f32", "f64", "packed_i16", "packed_f16", "packed_bf16", "packed_f32", "mask",
    "field",
]  # fmt: skip
_BANK_LETTERS: Final = "svaclo"
_FLAGS: Final = {
    "reads_scc": opcode.READS_SCC,
    "writes_scc": opcode.WRITES_SCC,
    "reads_exec": opcode.READS_EXEC,
    "writes_exec": opcode.WRITES_EXEC,
    "reads_vcc": opcode.READS_VCC,
    "reads_m0": opcode.READS_M0,
    "loads": opcode.LOADS,
    "stores": opcode.STORES,
    "side_effect": opcode.SIDE_EFFECT,
    "branch": opcode.BRANCH,
    "ends_flow": opcode.ENDS_FLOW,
    "clamp": opcode.HAS_CLAMP,
    "omod": opcode.HAS_OMOD,
    "halves": opcode.HAS_OP_SEL,
    "only_halves": opcode.ONLY_HALVES,
    "byte_sel": opcode.HAS_OP_SEL | opcode.HAS_BYTE_SEL,
    "dpp": opcode.HAS_DPP,
    "sdwa": opcode.HAS_SDWA,
    "packed": opcode.PACKED | opcode.HAS_OP_SEL,
    "transcendental": opcode.TRANSCENDENTAL,
    "matrix": opcode.MATRIX,
    "cross_lane": opcode.CROSS_LANE,
    "early_clobber": opcode.EARLY_CLOBBER,
    "compare": opcode.COMPARE,
}

_texts: Final[dict[str, str]] = {}


def table_of(name: str) -> str:
    if name.startswith("v_"):
        return "compare" if name.startswith("v_cmp") else "vector"
    return "scalar" if name.startswith("s_") else "lds" if name.startswith("ds_") else "memory"


def _text_of(table: str) -> str:
    text = _texts.get(table)
    if text is None:
        text = _texts.setdefault(table, read_data(table).decode())
    return text


def _first_row_from(text: str, key: str) -> int:
    """Where the first line that is not below `key` starts. The lines are sorted."""
    low, high = 0, len(text)
    while low < high:
        start = text.rfind("\n", 0, (low + high) // 2) + 1
        if text[start : start + len(key)] < key:
            low = text.find("\n", start) + 1
        else:
            high = start
    return low


@final
class OpcodeTable:
    """The opcodes of one instruction set at one wave size."""

    def __init__(self, instruction_set: str, mask_words: int) -> None:
        self.mask_words = mask_words
        self.layouts = Layouts(LEVELS[instruction_set])
        self.sets = [name[len("gfx") :] for name in LEVELS]
        self.position = list(LEVELS).index(instruction_set)
        self.found: dict[str, Opcode | None] = {}
        self.slots: dict[str, Slot] = {}
        self.ranges: dict[str, bool] = {}
        self.everything: list[Opcode] = []

    def find(self, name: str) -> Opcode | None:
        found = self.found.get(name)
        if found is None and name not in self.found:
            found = self.found.setdefault(name, self._load(name))
        return found

    def all_opcodes(self) -> list[Opcode]:
        if not self.everything:
            rows = [row for table in TABLES for row in _text_of(table).splitlines()[1:]]
            loaded = [self._parse_row(row) for row in rows]
            found = [self.found.setdefault(each.name, each) for each in loaded if each is not None]
            self.everything = [each for each in found if each is not None]
        return self.everything

    def _load(self, name: str) -> Opcode | None:
        wants_tied = name.endswith(_TIED_SUFFIX)
        key = name.removesuffix(_TIED_SUFFIX) + " "
        text = _text_of(table_of(name))
        start = _first_row_from(text, key)
        while text[start : start + len(key)] == key:
            end = text.find("\n", start)
            found = self._parse_row(text[start:end])
            if found is not None:
                return _with_tied_result(found) if wants_tied else found
            start = end + 1
        return None

    def _holds_here(self, ranges: str) -> bool:
        holds = self.ranges.get(ranges)
        if holds is None:
            holds = False
            for span in ranges.split(","):
                first, _, last = span.partition("..")
                holds |= self.sets.index(first) <= self.position <= self.sets.index(last or first)
            self.ranges[ranges] = holds
        return holds

    def _parse_row(self, row: str) -> Opcode | None:
        columns = row.split(" | ")
        for clause in columns[3:]:
            ranges, _, own_traits = clause.partition(" ")
            if self._holds_here(ranges):
                return self._build(columns[0], columns[1], columns[2].split() + own_traits.split())
        return None

    def _build(self, name: str, operands: str, traits: list[str]) -> Opcode:
        built = Opcode(name, _UNITS.index(traits[0]), 0, [], [])
        built.mnemonic = name.removesuffix("_rtn")
        settings: dict[str, int] = {}
        for trait in traits[1:]:
            key, _, value = trait.partition("=")
            if key == "commutes" or key == "swapped":
                built.swapped = value or name
            elif not value:
                built.flags |= _FLAGS[key]
            elif key == "as":
                built.mnemonic = value
            elif key == "op_sel":
                built.flags |= opcode.HAS_OP_SEL
                built.op_sel_bits = value
            else:
                settings[key] = int(value)
        built.cost = settings.pop("cost", 1)
        built.tied = settings.pop("tied", -1)
        built.dual_number = settings.pop("dual", -1)
        self._set_encodings(built, settings)
        defs, _, srcs = operands.partition("=")
        built.defs = [self._slot(text, built) for text in defs.split()]
        built.srcs = [self._slot(text, built) for text in srcs.split()]
        built.has_halves = ".l" in operands
        return built

    def _set_encodings(self, built: Opcode, settings: dict[str, int]) -> None:
        """`settings` holds the number in each format, and the fields that the opcode fixes."""
        for format in sorted([FORMAT_NAMES.index(key) for key in settings if key in FORMAT_NAMES]):
            built.layout = self.layouts.get(format)
            built.number = settings.pop(FORMAT_NAMES[format])
            built.words = Words(built.layout.mark)
            built.words.put(built.layout.op, built.number)
            if formats.VOP1 <= format <= formats.VOP2:
                built.flags |= opcode.HAS_SHORT
                built.short_format, built.short_number, built.short_word = format, built.number, built.words.first
            elif format == formats.VOP3 or format == formats.VOP3P:
                built.flags |= opcode.HAS_LONG
        for key, value in settings.items():
            built.words.put(built.layout.fields[key], value)

    def _slot(self, text: str, owner: Opcode) -> Slot:
        key = text + FORMAT_NAMES[owner.layout.format]
        slot = self.slots.get(key)
        if slot is None:
            role, kind, letters = text.split(":")
            type_name, _, sizes = kind.removesuffix(".l").removesuffix("]").partition("[")
            by_wave_size = (sizes or "1").replace("?", "0").split("/")
            size = self.mask_words if type_name == "mask" else int(by_wave_size[-1 if self.mask_words == 2 else 0])
            banks = sum([1 << _BANK_LETTERS.index(letter) for letter in letters.removesuffix("~")])
            slot = Slot(_TYPES.index(type_name), size, banks, letters.endswith("~"))
            slot.half = kind.endswith(".l")
            slot.role = role
            slot.field = owner.layout.field(role)
            self.slots[key] = slot
        return slot


def _with_tied_result(plain: Opcode) -> Opcode | None:
    """Turns a newly built opcode into its NAME_tied."""
    if plain.unit not in (opcode.VALU, opcode.IMAGE) or len(plain.defs) != 1 or plain.tied >= 0:
        return None
    result = plain.defs[0]
    old_value = Slot(result.type, result.size, result.banks)
    old_value.role = "tied"
    plain.name += _TIED_SUFFIX
    plain.swapped += _TIED_SUFFIX if plain.swapped else ""
    plain.tied = len(plain.srcs)
    plain.srcs.append(old_value)
    return plain
