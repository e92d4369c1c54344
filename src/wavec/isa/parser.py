"""Reads one line of assembly. An error's position is its index in the line."""

import struct

from wavec.isa import formats
from wavec.isa import modifier_names as names
from wavec.isa.chips import Chip, find_chip
from wavec.isa.constants import constant_type, constant_width
from wavec.isa.formats import DPP, DPP8, NO_FORMAT, SDWA
from wavec.isa.forms import LONG, RESULT_HALF, SWAPPED, WHOLE_WORD, choose_form, extension_of
from wavec.isa.immediate_parser import read_immediate
from wavec.isa.instruction import Instruction
from wavec.isa.legality import operand_fault
from wavec.isa.memory_encoder import memory_words
from wavec.isa.modifier_parser import read_modifiers
from wavec.isa.opcode import (
    BF16,
    BRANCH,
    F16,
    F64,
    FIELD,
    HAS_LONG,
    I16,
    IMAGE,
    LANE_MASK,
    PACKED,
    PACKED_BF16,
    PACKED_F16,
    SMEM,
    Opcode,
    Slot,
)
from wavec.isa.operands import ABSENT, NULL, OFF, VCC, Operand, immediate, physical, symbol
from wavec.isa.scanner import Scanner
from wavec.isa.syntax import slot_at, written_operands
from wavec.isa.tables import OpcodeTable
from wavec.native import Final, final
from wavec.suggest import did_you_mean

_SUFFIXES: Final = ("_e64_dpp", "_e32", "_e64", "_dpp", "_sdwa")
_OLDER_SPELLINGS: Final = ("gfx1030", "gfx942", "gfx90a", "gfx1100")  # chips whose mnemonics every chip takes
_PRESERVE: Final = 2  # dst_unused, if the line does not give it
_DEFAULT_FORMAT: Final = 1

_names: Final[dict[OpcodeTable, dict[str, str]]] = {}


def parse_instruction(line: str, chip: Chip, labels: dict[str, int] | None = None) -> Instruction:
    """A branch's `target` is its label's number in `labels`, to which a new label is added with the next number."""
    return _Parser(line, chip, {} if labels is None else labels).line()


def _names_by_mnemonic(table: OpcodeTable) -> dict[str, str]:
    """An opcode that returns a value or loads into LDS may share its mnemonic with a plain one, which wins."""
    found = _names.get(table)
    if found is None:
        longest_first = sorted(table.all_opcodes(), key=lambda opcode: -len(opcode.name))
        found = _names.setdefault(table, {opcode.mnemonic: opcode.name for opcode in longest_first})
    return found


def _opcode_spelled(mnemonic: str, chip: Chip) -> Opcode | None:
    opcode = chip.find_opcode(mnemonic)
    if opcode is not None and opcode.mnemonic == mnemonic:
        return opcode
    for speller in (chip.name, *_OLDER_SPELLINGS):
        name = _names_by_mnemonic(find_chip(speller).table).get(mnemonic)
        if name is not None and chip.find_opcode(name) is not None:
            return chip.find_opcode(name)
    return None


def _suffix_of(mnemonic: str) -> str:
    for suffix in _SUFFIXES:
        if mnemonic.endswith(suffix):
            return suffix
    return ""


def _float_bits(value: float, type: int, width: int) -> int:
    code = "<d" if width == 64 else "<e" if type == F16 or type == PACKED_F16 or type == I16 else "<f"
    bits = int.from_bytes(struct.pack(code, value), "little")
    return bits >> 16 if type == BF16 or type == PACKED_BF16 else bits


@final
class _Parser:
    def __init__(self, line: str, chip: Chip, labels: dict[str, int]) -> None:
        self.scanner = Scanner(line, chip)
        self.chip = chip
        self.labels = labels
        self.numbers: list[tuple[int, int, int | float]] = []  # a source's index, its position and its value

    def line(self) -> Instruction:
        scanner = self.scanner
        if not scanner.sees("v_dual_"):
            return self._instruction(False)
        start = scanner.at
        x = self._instruction(True)
        scanner.expect("::")
        y = x.dual = self._instruction(True)
        if not scanner.at_end():
            raise scanner.error("expected the end of the line")
        if not 0 <= x.opcode.dual_number < 16 or y.opcode.dual_number < 0 or not self.chip.has_dual_issue:
            raise scanner.error(f"these are no dual-issue pair on {self.chip.name}", start)
        if not (x.defs[0].register ^ y.defs[0].register) & 1:
            raise scanner.error("one result of a pair must be even and the other odd", start)
        return x

    def _instruction(self, is_dual: bool) -> Instruction:
        scanner = self.scanner
        start = scanner.at
        mnemonic = scanner.word().lower()
        suffix = _suffix_of(mnemonic)
        mnemonic = mnemonic.removesuffix(suffix)
        opcode = self._opcode(mnemonic.replace("v_dual_", "v_") if is_dual else mnemonic, start)
        instruction = Instruction(opcode, [OFF] * len(opcode.defs), [OFF] * len(opcode.srcs))
        if opcode.flags & PACKED and names.negates_by_list(opcode):
            instruction.op_sel_hi = 7
        self._operands(instruction)
        if not is_dual:
            read_modifiers(scanner, instruction)
        self._convert_numbers(instruction)
        self._settle_encoding(instruction, "_e32" if is_dual else suffix, start)
        return instruction

    def _opcode(self, mnemonic: str, start: int) -> Opcode:
        opcode = _opcode_spelled(mnemonic, self.chip)
        if opcode is None:
            hint = did_you_mean(mnemonic, list(_names_by_mnemonic(self.chip.table)))
            raise self.scanner.error(f"{self.chip.name} has no instruction '{mnemonic}'{hint}", start)
        rest = self.scanner.line[self.scanner.at :].partition(";")[0].partition("//")[0]
        words = rest.replace(",", " ").split()
        variant = None
        if "glc" in words or "sc0" in words or "_RETURN" in rest:
            variant = self.chip.find_opcode(opcode.name + "_rtn")
        if variant is None and "lds" in words:
            variant = self.chip.find_opcode(opcode.name.replace("_load_", "_load_lds_"))
        return variant or opcode

    def _operands(self, instruction: Instruction) -> None:
        scanner, opcode = self.scanner, instruction.opcode
        if opcode.layout.format == formats.EXP:
            targets = [names.export_target_name(target) for target in range(64)]
            instruction.set_field("target", scanner.choice(targets, "an export target"))
        order = written_operands(opcode)
        for index in order:
            slot, source = slot_at(opcode, index), index - len(opcode.defs)
            has_comma = index != order[0] and scanner.accept(",")
            if source < 0:
                instruction.defs[index] = self._register(instruction, slot, RESULT_HALF)
            elif slot.type == LANE_MASK and not has_comma:
                instruction.srcs[source] = physical(VCC, slot.size)
            else:
                instruction.srcs[source] = self._source(instruction, source)
        self._repeat_operands(instruction)
        if opcode.flags & BRANCH:
            scanner.accept(",")
            if scanner.sees_number():
                instruction.set_field("simm16", scanner.integer(-0x8000, 0x10000) & 0xFFFF)
            else:
                instruction.target = self.labels.setdefault(scanner.name(), len(self.labels))
        elif opcode.name == "s_endpgm" and scanner.sees_number():
            instruction.set_field("simm16", scanner.integer(0, 0x10000))

    def _repeat_operands(self, instruction: Instruction) -> None:
        """Fills in the sources that assembly writes only as results."""
        opcode = instruction.opcode
        if opcode.tied >= 0:
            instruction.srcs[opcode.tied] = instruction.defs[0]
        if len(opcode.defs) == 2 and opcode.defs[1].role == "src0":
            instruction.srcs[0] = instruction.defs[1]

    def _register(self, instruction: Instruction, slot: Slot, op_sel_bit: int) -> Operand:
        operand = self._optional_register(instruction, slot, op_sel_bit)
        if operand is None:
            raise self.scanner.error("expected a register")
        return operand

    def _optional_register(self, instruction: Instruction, slot: Slot, op_sel_bit: int) -> Operand | None:
        scanner = self.scanner
        start = scanner.at
        operand = scanner.register(slot.size)
        if operand is None:
            return None
        if slot.half and scanner.accept_word(".h"):
            instruction.op_sel |= op_sel_bit
        elif slot.half:
            scanner.accept_word(".l")
        grows = slot.role == "data" and operand.size == slot.size + 1 and " tfe" in scanner.line
        shrinks = slot.role == "resource" and operand.size == 4 and " r128" in scanner.line
        if slot.size and operand.size != slot.size and not grows and not shrinks:
            raise scanner.error(f"expected {slot.size} register{'s' * (slot.size > 1)} here", start)
        return operand

    def _source(self, instruction: Instruction, index: int) -> Operand:
        scanner, opcode = self.scanner, instruction.opcode
        slot = opcode.srcs[index]
        if slot.type == FIELD:
            return immediate(self._field(instruction, index))
        if slot.banks & ABSENT and scanner.accept_word("off"):
            return OFF
        if opcode.unit == SMEM and slot.role == "soffset":
            return self._scalar_offset(instruction, slot)
        if opcode.unit == IMAGE and scanner.accept("["):
            first = self._register(instruction, slot, 0)
            while scanner.accept(","):
                instruction.srcs.append(self._register(instruction, slot, 0))
            scanner.expect("]")
            return first
        closers = self._source_modifiers(instruction, 1 << index)
        operand = self._optional_register(instruction, slot, 1 << index) or self._constant(index)
        for closer in reversed(closers):
            scanner.expect(closer)
        return operand

    def _source_modifiers(self, instruction: Instruction, bit: int) -> list[str]:
        """Reads what stands before a source, and returns what must follow it."""
        scanner = self.scanner
        closers = []
        if scanner.accept_call("sext"):
            instruction.set_field("sext", instruction.field("sext") | bit)
            return [")"]
        if scanner.sees("neg(") or (scanner.sees("-") and not scanner.sees_number()):
            instruction.neg |= bit
            if scanner.accept_call("neg"):
                closers.append(")")
            else:
                scanner.expect("-")
        for opener, closer in (("|", "|"), ("abs(", ")")):
            if scanner.accept(opener):
                instruction.abs |= bit
                closers.append(closer)
        return [*closers, ")"] if scanner.accept_call("lit") else closers

    def _scalar_offset(self, instruction: Instruction, slot: Slot) -> Operand:
        if self.scanner.sees_number():
            instruction.offset = self.scanner.integer() * (4 if self.chip.generation < 8 else 1)
            return OFF
        register = self._register(instruction, slot, 0)
        return OFF if register.register == NULL else register

    def _field(self, instruction: Instruction, index: int) -> int:
        scanner, opcode = self.scanner, instruction.opcode
        role = opcode.srcs[index].role
        if role == "parameter":
            return scanner.choice(names.PARAMETERS, "p10, p20 or p0")
        if role == "attr":
            channels = [f"attr{number}.{channel}" for channel in names.CHANNELS for number in range(64)]
            return scanner.choice(channels, "an attribute such as attr0.x")
        if role != "literal":
            return read_immediate(scanner, opcode.name)
        return self._constant(index).value

    def _constant(self, index: int) -> Operand:
        """A symbol, or a place holder for a number: its bits depend on modifiers that are still to come."""
        scanner = self.scanner
        start = scanner.at
        if scanner.sees_number():
            real = scanner.real()
            self.numbers.append((index, start, scanner.integer() if real is None else real))
            return OFF
        if not scanner.peek_word() and not scanner.sees('"'):
            raise scanner.error("expected an operand")
        name, relocation = scanner.name(), []
        while scanner.accept("@"):
            relocation.append(scanner.word())
        return symbol(name, "@".join(relocation), scanner.integer() if scanner.sees("+") or scanner.sees("-") else 0)

    def _convert_numbers(self, instruction: Instruction) -> None:
        opcode = instruction.opcode
        for index, position, value in self.numbers:
            slot = opcode.srcs[index]
            type = opcode.defs[0].type if slot.type == FIELD and opcode.defs else constant_type(instruction, index)
            width = constant_width(type, slot.size)
            try:
                bits = (
                    _float_bits(value, type, width) if isinstance(value, float) else _integer_bits(value, type, width)
                )
            except OverflowError:
                raise self.scanner.error(f"{value} does not fit in this operand", position) from None
            instruction.srcs[index] = immediate(bits, 2 if width == 64 else 1)
        self.numbers = []

    def _settle_encoding(self, instruction: Instruction, suffix: str, start: int) -> None:
        """Applies the suffix and the defaults, and checks that the instruction can be encoded as written."""
        opcode, chip = instruction.opcode, self.chip
        is_vector = formats.VOP1 <= opcode.layout.format <= formats.VOP3
        if suffix == "_sdwa" or extension_of(instruction) == SDWA or instruction.field("sext"):
            unused = 0 if names.reads_small_floats(opcode) else _PRESERVE
            instruction.set_field("dst_sel", instruction.field("dst_sel", WHOLE_WORD))
            instruction.set_field("dst_unused", instruction.field("dst_unused", unused))
        if opcode.layout.format == formats.MTBUF:
            instruction.set_field("format", instruction.field("format", _DEFAULT_FORMAT))
        if instruction.field("compr"):
            instruction.srcs[1:] = [instruction.srcs[2], OFF, OFF]
        if is_vector and opcode.flags & HAS_LONG:
            instruction.keep_long = suffix.startswith("_e64") or choose_form(instruction, chip) == SWAPPED
            instruction.keep_long = instruction.keep_long and opcode.short_format != NO_FORMAT
        fault = operand_fault(instruction, chip, as_written=True)
        if suffix == "_e32" and is_vector and choose_form(instruction, chip) == LONG:
            fault = fault or "these operands need the long encoding"
        if suffix.endswith("_dpp") and extension_of(instruction) not in (DPP, DPP8):
            fault = fault or "the DPP control is missing"
        if fault:
            raise self.scanner.error(fault, start)
        if opcode.layout.format > formats.VOPD:
            instruction.position = start
            memory_words(instruction, chip)  # refuses an offset that is out of range
            instruction.position = 0


def _integer_bits(value: int, type: int, width: int) -> int:
    if type == F64 and 64 < value < 1 << 32:  # a literal is the upper half
        return value << 32
    if width == 16 and 0xFFFF8000 <= value < 1 << 32:
        return value & 0xFFFF
    if not -(1 << width - 1) <= value < 1 << width:
        raise OverflowError
    return value & (1 << width) - 1
