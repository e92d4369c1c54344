"""Reads the modifiers that follow an instruction's operands."""

from wavec.isa import formats
from wavec.isa import modifier_names as names
from wavec.isa.images import DIMENSIONS
from wavec.isa.immediate_parser import read_buffer_format, read_swizzle
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import HAS_BYTE_SEL, IMAGE, MATRIX, PACKED, VALU, Opcode
from wavec.isa.operands import immediate
from wavec.isa.scanner import Scanner
from wavec.native import Final

_NUMBERS_OF_DPP: Final = {"row_mask": 16, "bank_mask": 16, "fi": 2}


def read_modifiers(scanner: Scanner, instruction: Instruction) -> None:
    opcode = instruction.opcode
    seen: list[str] = []
    while not scanner.at_end():
        scanner.accept(",")
        start = scanner.at
        if not scanner.peek_word():
            raise scanner.error("expected a modifier or the end of the line")
        name = scanner.word()
        if name in seen:
            raise scanner.error(f"'{name}' is given twice", start)
        seen.append(name)
        if scanner.accept(":"):
            known = (
                _vector_value(scanner, instruction, name)
                if opcode.unit == VALU
                else _memory_value(scanner, instruction, name)
            )
        else:
            known = (
                _vector_flag(scanner, instruction, name)
                if opcode.unit == VALU
                else _memory_flag(scanner, instruction, name)
            )
        if not known:
            raise scanner.error(f"{opcode.mnemonic} takes no '{name}' here", start)


def _bits(scanner: Scanner, order: str) -> int:
    """Reads a list of bits. `order` has the digit of each entry's bit, or "-"."""
    start = scanner.at
    value = 0
    for position, bit in enumerate(scanner.integer_list(2)):
        digit = order[position : position + 1]
        if bit and not digit.isdigit():
            raise scanner.error(f"entry {position} of this list must be 0", start)
        value |= bit << int(digit) if bit else 0
    return value


def _lanes(scanner: Scanner, lanes: int, bits: int) -> int:
    start, values = scanner.at, scanner.integer_list(lanes)
    if len(values) != lanes:
        raise scanner.error(f"expected {lanes} lanes", start)
    return sum([value << bits * lane for lane, value in enumerate(values)])


def _dpp_control(scanner: Scanner, instruction: Instruction, name: str, has_argument: bool) -> bool:
    chip = scanner.chip
    rows = [row for row in names.DPP_CONTROLS if names.dpp_control_name(row[0], chip) == name]
    if not rows or not names.has_dpp_control(rows[0][0], chip):
        return False
    argument = scanner.integer(0, 32) if has_argument else -1
    for _, first, lowest, count in rows:
        if lowest <= argument < lowest + count:
            instruction.set_field("dpp_ctrl", first + argument - lowest)
            return True
    return False


def _vector_flag(scanner: Scanner, instruction: Instruction, name: str) -> bool:
    slots = instruction.opcode.srcs
    if name == "clamp":
        instruction.clamp = True
    elif name == "high" and slots and slots[0].role == "attr":
        instruction.srcs[0] = immediate(instruction.srcs[0].value | 256)
    else:
        return _dpp_control(scanner, instruction, name, False)
    return True


def _vector_value(scanner: Scanner, instruction: Instruction, name: str) -> bool:
    opcode = instruction.opcode
    sources = names.source_digits(opcode)
    if name == "mul" or name == "div":
        text = f"{name}:{scanner.integer()}"
        instruction.omod = names.OUTPUT_MODIFIERS.index(text) if text in names.OUTPUT_MODIFIERS else 0
        return instruction.omod != 0 or text.endswith(":1")
    if name == "op_sel":
        instruction.op_sel |= _bits(scanner, names.op_sel_digits(opcode))
    elif name == "op_sel_hi" and opcode.flags & PACKED:
        instruction.op_sel_hi = _bits(scanner, sources)
    elif name == "neg_lo" and names.negates_by_list(opcode):
        instruction.neg = _bits(scanner, sources)
    elif name == "neg_hi" and names.negates_by_list(opcode):
        instruction.abs = _bits(scanner, sources)
    elif name == "byte_sel" and opcode.flags & HAS_BYTE_SEL:
        instruction.op_sel = scanner.integer(0, 4) << (0 if len(sources) == 1 else 2)
    elif name == "index_key" and opcode.name.startswith("v_swmmac"):
        instruction.op_sel = scanner.integer(0, 4)
    elif name == "neg" and opcode.flags & MATRIX and names.uses_neg_for_blgp(opcode, scanner.chip):
        instruction.set_field("blgp", _bits(scanner, sources))
    elif name in opcode.layout.fields and (name == "wait_exp" or name in opcode.name or name in names.MATRIX_FIELDS):
        instruction.set_field(name, scanner.integer(0, opcode.layout.fields[name].limit))
        return name not in names.MATRIX_FIELDS or opcode.flags & MATRIX != 0
    else:
        return _extension_value(scanner, instruction, name)
    return True


def _extension_value(scanner: Scanner, instruction: Instruction, name: str) -> bool:
    if name in ("dst_sel", "src0_sel", "src1_sel"):
        instruction.set_field(name, scanner.choice(names.SELECTORS, "BYTE_n, WORD_n or DWORD"))
    elif name == "dst_unused":
        instruction.set_field(name, scanner.choice(names.UNUSED_BITS, "UNUSED_PAD, UNUSED_SEXT or UNUSED_PRESERVE"))
    elif name == "quad_perm":
        instruction.set_field("dpp_ctrl", _lanes(scanner, 4, 2))
    elif name == "dpp8":
        instruction.set_field(name, _lanes(scanner, 8, 3))
    elif name == "bound_ctrl":  # for historical reasons bound_ctrl:0 sets the bit too
        scanner.integer(0, 2)
        instruction.set_field(name, 1)
    elif name in _NUMBERS_OF_DPP:
        instruction.set_field(name, scanner.integer(0, _NUMBERS_OF_DPP[name]))
    else:
        return _dpp_control(scanner, instruction, name, True)
    return True


def _memory_flag(scanner: Scanner, instruction: Instruction, name: str) -> bool:
    opcode, layout = instruction.opcode, instruction.opcode.layout
    for word, field, bit in names.cache_bit_names(opcode, scanner.chip):
        if word == name and field in layout.fields:
            instruction.cache |= 0 if opcode.words.get(layout.fields[field]) else bit
            return True
    if name not in layout.fields or name not in names.FLAGS_BEFORE_OFFSET + names.FLAGS_AFTER_CACHE:
        return name == "lds" and "_lds_" in opcode.name
    if not opcode.words.get(layout.fields[name]):
        instruction.set_field(name, 1)
        return name != "lds"
    return True


def _temporal_hint(scanner: Scanner, opcode: Opcode) -> int:
    if scanner.sees_number():
        return scanner.integer(0, 8)
    if scanner.accept_word(names.temporal_hint_name(opcode, names.BYPASS, len(names.SCOPES) - 1)):
        return names.BYPASS
    hints = [names.temporal_hint_name(opcode, hint, 0) for hint in range(8)]
    return scanner.choice(hints, "a temporal hint for this kind of access")


def _memory_value(scanner: Scanner, instruction: Instruction, name: str) -> bool:
    opcode, fields = instruction.opcode, instruction.opcode.layout.fields
    if "_2addr" in opcode.name and name.startswith("offset"):
        instruction.offset |= scanner.integer(0, 256) << (8 if name == "offset1" else 0)
        return name in ("offset0", "offset1")
    if name not in fields:
        return False
    if name == "offset":
        instruction.offset = read_swizzle(scanner) if scanner.accept_call("swizzle") else scanner.integer()
    elif name == "format":
        instruction.set_field(name, read_buffer_format(scanner))
    elif name == "dim":
        scanner.accept("SQ_RSRC_IMG_")
        instruction.set_field(name, scanner.choice(DIMENSIONS, "a dimension"))
    elif name == "scope":
        instruction.cache |= scanner.choice(names.SCOPES, "a scope") << 3
    elif name == "th":
        instruction.cache |= _temporal_hint(scanner, opcode) & ~opcode.words.get(fields[name])
    elif (name == "dmask" and opcode.unit == IMAGE) or opcode.layout.format == formats.LDSDIR:
        instruction.set_field(name, scanner.integer(0, fields[name].limit))
    else:
        return False
    return True
