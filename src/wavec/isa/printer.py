"""Writes an instruction with physical operands as assembly that assembles to the encoder's bytes."""

from wavec.errors import InternalError
from wavec.isa import formats
from wavec.isa import modifier_names as names
from wavec.isa.chips import Chip
from wavec.isa.constants import (
    FIRST_FLOAT_CODE,
    FLOAT_NAMES,
    LITERAL_CODE,
    SIXTY_FOUR_CODE,
    ZERO_CODE,
    constant_code,
    constant_type,
    literal_word,
)
from wavec.isa.formats import DPP, DPP8, NO_FORMAT, SDWA, Words
from wavec.isa.forms import LONG, SWAPPED, WHOLE_WORD, choose_form, extension_of, with_sources_swapped
from wavec.isa.images import DIMENSIONS, address_parts, data_words
from wavec.isa.immediates import immediate_text
from wavec.isa.instruction import Instruction
from wavec.isa.memory_encoder import memory_words
from wavec.isa.opcode import (
    BRANCH,
    BUFFER,
    FIELD,
    HAS_BYTE_SEL,
    HAS_LONG,
    HAS_SHORT,
    IMAGE,
    LANE_MASK,
    MATRIX,
    ONLY_HALVES,
    PACKED,
    Opcode,
)
from wavec.isa.operands import ABSENT, CONSTANT, SYMBOL, VGPR, Operand
from wavec.isa.registers import register_name
from wavec.isa.syntax import slot_at, written_operands
from wavec.quoting import assembly_name


def format_instruction(instruction: Instruction, chip: Chip, label: str = "") -> str:
    """`label` is a branch's target. Without it the target is written as a displacement, as for a decoded branch."""
    format = instruction.opcode.layout.format
    if format == NO_FORMAT:
        raise InternalError(f"{instruction.opcode.name} has no assembly")
    if instruction.dual is not None:
        return f"{_dual_half(instruction, chip)} :: {_dual_half(instruction.dual, chip)}"
    if format <= formats.SOP2:
        return _scalar(instruction, chip, label)
    if format <= formats.VINTERP:
        return _vector(instruction, chip)
    return _memory(instruction, chip)


def _line(mnemonic: str, operands: list[str], modifiers: list[str]) -> str:
    text = mnemonic + " " + ", ".join(operands) if operands else mnemonic
    return text + " " + " ".join(modifiers) if modifiers else text


def _register_text(operand: Operand) -> str:
    if operand.register >= 0:
        return register_name(operand.register, operand.size)
    if operand.bank != ABSENT:
        raise InternalError("an operand has no register")
    return "off"


def _constant_text(value: int, type: int, size: int, chip: Chip) -> str:
    code = constant_code(value, type, size, chip)
    if code == LITERAL_CODE:
        return hex(literal_word(value, type))
    if code < FIRST_FLOAT_CODE:
        return str(code - ZERO_CODE if code <= SIXTY_FOUR_CODE else SIXTY_FOUR_CODE - code)
    name = FLOAT_NAMES[code - FIRST_FLOAT_CODE]
    return name + "309189532" if value >> 32 and len(name) > 4 else name  # 1/(2 pi) needs all its digits as a double


def _field_text(opcode: Opcode, role: str, value: int, chip: Chip) -> str:
    if role == "attr":
        return f"attr{value & 63}.{names.CHANNELS[value >> 6 & 3]}"
    if role == "parameter":
        return names.PARAMETERS[value]
    return hex(value) if role == "literal" else immediate_text(opcode.name, value & 0xFFFF, chip)


def _source_text(instruction: Instruction, index: int, chip: Chip) -> str:
    operand = instruction.srcs[index]
    if operand.bank == SYMBOL:
        text = assembly_name(operand.symbol) + ("@" + operand.relocation if operand.relocation else "")
        return text if operand.value == 0 else text + ("+" if operand.value > 0 else "") + str(operand.value)
    if operand.bank != CONSTANT:
        return _register_text(operand)
    slot = instruction.opcode.srcs[index]
    if slot.type == FIELD:
        return _field_text(instruction.opcode, slot.role, operand.value, chip)
    return _constant_text(operand.value, constant_type(instruction, index), slot.size, chip)


def _operand_text(instruction: Instruction, index: int, chip: Chip) -> str:
    """`index` counts through defs + srcs."""
    results = len(instruction.opcode.defs)
    return (
        _register_text(instruction.defs[index]) if index < results else _source_text(instruction, index - results, chip)
    )


def _scalar(instruction: Instruction, chip: Chip, label: str) -> str:
    opcode = instruction.opcode
    operands = [_operand_text(instruction, index, chip) for index in written_operands(opcode)]
    if opcode.flags & BRANCH:
        displacement = instruction.field("simm16", (instruction.target - instruction.position) // 4 - 1)
        operands.append(label or str(displacement & 0xFFFF))
    return _line(opcode.mnemonic, operands, [])


def _dual_half(instruction: Instruction, chip: Chip) -> str:
    opcode = instruction.opcode
    indices = [index for index in written_operands(opcode) if slot_at(opcode, index).type != LANE_MASK]
    return _line("v_dual_" + opcode.mnemonic[2:], [_operand_text(instruction, index, chip) for index in indices], [])


def _vector(instruction: Instruction, chip: Chip) -> str:
    form = choose_form(instruction, chip)
    if form == SWAPPED:
        instruction = with_sources_swapped(instruction, chip)
    opcode, extension = instruction.opcode, extension_of(instruction)
    names_halves = opcode.has_halves and instruction.op_sel != 0 and (form != LONG or not opcode.op_sel_bits)
    names_halves = names_halves or opcode.flags & ONLY_HALVES != 0
    operands = [_vector_operand(instruction, index, names_halves, chip) for index in written_operands(opcode)]
    said_by_halves = names_halves and "".join(operands).count(".h") == instruction.op_sel.bit_count()
    modifiers = _selection_modifiers(instruction, chip) if form == LONG and not said_by_halves else []
    if instruction.clamp:
        modifiers.append("clamp")
    if instruction.omod:
        modifiers.append(names.OUTPUT_MODIFIERS[instruction.omod])
    if instruction.op_sel and opcode.name.startswith("v_interp"):  # LLVM reads their op_sel only after clamp
        modifiers.sort(key=_is_op_sel)
    if opcode.layout.format == formats.VINTERP:
        modifiers.append(f"wait_exp:{instruction.field('wait_exp')}")
    if extension != NO_FORMAT:
        modifiers += _sdwa_modifiers(instruction) if extension == SDWA else _dpp_modifiers(instruction, extension, chip)
    return _line(opcode.mnemonic + _suffix(opcode, form, extension), operands, modifiers)


def _is_op_sel(modifier: str) -> bool:
    return modifier.startswith("op_sel")


def _suffix(opcode: Opcode, form: int, extension: int) -> str:
    if extension != NO_FORMAT:
        return "_sdwa" if extension == SDWA else "_e64_dpp" if form == LONG else "_dpp"
    if not opcode.flags & HAS_SHORT or not opcode.flags & HAS_LONG:
        return ""
    return "_e64" if form == LONG else "_e32" if opcode.srcs else ""


def _vector_operand(instruction: Instruction, index: int, names_halves: bool, chip: Chip) -> str:
    opcode = instruction.opcode
    text = _operand_text(instruction, index, chip)
    source = index - len(opcode.defs)
    operand = instruction.defs[index] if source < 0 else instruction.srcs[source]
    if names_halves and operand.bank == VGPR and slot_at(opcode, index).half:
        text += ".h" if instruction.op_sel >> (3 if source < 0 else min(source, 2)) & 1 else ".l"
    if (
        source < 0
        or (not instruction.neg | instruction.abs and instruction.fields is None)
        or names.negates_by_list(opcode)
    ):
        return text
    if instruction.field("sext") >> source & 1:
        return f"sext({text})"
    if instruction.abs >> source & 1:
        return f"-|{text}|" if instruction.neg >> source & 1 else f"|{text}|"
    if instruction.neg >> source & 1:
        return f"neg({text})" if operand.register < 0 else "-" + text
    return text


def _bit_list(name: str, value: int, bits: str) -> str:
    """`bits` has, for each entry, the digit of its bit in `value`."""
    return f"{name}:[{','.join(['0' if bit == '-' else str(value >> int(bit) & 1) for bit in bits])}]"


def _selection_modifiers(instruction: Instruction, chip: Chip) -> list[str]:
    """The modifiers of a long encoding that come before clamp."""
    opcode, op_sel = instruction.opcode, instruction.op_sel
    sources = names.source_digits(opcode)
    modifiers = []
    if opcode.srcs and opcode.srcs[0].role == "attr" and instruction.srcs[0].value >> 8:
        modifiers.append("high")
    if "bitop3" in opcode.name:
        modifiers.append(f"bitop3:{hex(instruction.field('bitop3'))}")
    if op_sel and opcode.flags & HAS_BYTE_SEL:
        modifiers.append(f"byte_sel:{op_sel >> 2 | op_sel & 3}")
    elif op_sel and opcode.name.startswith("v_swmmac"):
        modifiers.append(f"index_key:{op_sel}")
    elif op_sel:
        modifiers.append(_bit_list("op_sel", op_sel, names.op_sel_digits(opcode)))
    if opcode.flags & PACKED:
        every = (1 << len(sources)) - 1
        if instruction.op_sel_hi & every != (every if names.negates_by_list(opcode) else 0):
            modifiers.append(_bit_list("op_sel_hi", instruction.op_sel_hi, sources))
    if names.negates_by_list(opcode):
        for name, value in (("neg_lo", instruction.neg), ("neg_hi", instruction.abs)):
            if value:
                modifiers.append(_bit_list(name, value, sources))
    if opcode.flags & MATRIX:
        for name in names.MATRIX_FIELDS:
            value = instruction.field(name)
            if value:
                is_neg = name == "blgp" and names.uses_neg_for_blgp(opcode, chip)
                modifiers.append(_bit_list("neg", value, "012") if is_neg else f"{name}:{value}")
    return modifiers


def _lane_list(name: str, value: int, lanes: int, bits: int) -> str:
    return f"{name}:[{','.join([str(value >> lane * bits & lanes - 1) for lane in range(lanes)])}]"


def _dpp_control_text(control: int, chip: Chip) -> str:
    if control < 0x100:
        return _lane_list("quad_perm", control, 4, 2)
    for name, first, argument, count in names.DPP_CONTROLS:
        if first <= control < first + count:
            return names.dpp_control_name(name, chip) + ("" if argument < 0 else f":{argument + control - first}")
    return f"dpp_ctrl:{hex(control)}"


def _dpp_modifiers(instruction: Instruction, extension: int, chip: Chip) -> list[str]:
    if extension == DPP8:
        modifiers = [_lane_list("dpp8", instruction.field("dpp8"), 8, 3)]
    else:
        modifiers = [_dpp_control_text(instruction.field("dpp_ctrl"), chip)]
        modifiers += [f"{name}:{hex(instruction.field(name, 15))}" for name in ("row_mask", "bank_mask")]
    if extension == DPP and instruction.field("bound_ctrl"):
        modifiers.append("bound_ctrl:1")
    return [*modifiers, "fi:1"] if instruction.field("fi") else modifiers


def _sdwa_modifiers(instruction: Instruction) -> list[str]:
    format = instruction.opcode.short_format
    selectors = ["src0_sel"] if format == formats.VOP1 else ["src0_sel", "src1_sel"]
    modifiers = [f"{name}:{names.SELECTORS[instruction.field(name, WHOLE_WORD)]}" for name in selectors]
    if format == formats.VOPC or names.reads_small_floats(instruction.opcode):
        return modifiers
    result = names.SELECTORS[instruction.field("dst_sel", WHOLE_WORD)]
    return [f"dst_sel:{result}", f"dst_unused:{names.UNUSED_BITS[instruction.field('dst_unused')]}", *modifiers]


def _memory(instruction: Instruction, chip: Chip) -> str:
    opcode = instruction.opcode
    mnemonic = opcode.mnemonic
    operands = [_operand_text(instruction, index, chip) for index in written_operands(opcode)]
    offset = _offset_modifiers(instruction)
    if opcode.layout.format == formats.SMEM and opcode.srcs:
        amount = hex(instruction.offset >> 2 if chip.generation < 8 else instruction.offset)
        offset = ["offset:" + amount] if instruction.offset and operands[-1] != "off" else []
        operands[-1] = amount if operands[-1] == "off" else operands[-1]
    elif opcode.unit == BUFFER and opcode.srcs and instruction.srcs[2].register < 0:
        operands[-1] = "null" if not chip.buffer_soffset_takes_constants else operands[-1].replace("off", "0")
    elif opcode.unit == IMAGE:
        parts = [_register_text(part) for part in address_parts(instruction, chip)]
        if instruction.field("lwe") and instruction.defs:  # assemblers do not count its status word
            operands[0] = register_name(instruction.defs[0].register, data_words(instruction, chip))
        operands[1] = parts[0] if len(parts) == 1 else f"[{', '.join(parts)}]"
    elif opcode.layout.format == formats.EXP:
        mnemonic += " " + names.export_target_name(instruction.field("target"))
        operands = [operands[index // 2] for index in range(4)] if instruction.field("compr") else operands
    return _line(mnemonic, operands, _memory_modifiers(instruction, offset, chip))


def _offset_modifiers(instruction: Instruction) -> list[str]:
    offset = instruction.offset
    if "_2addr" not in instruction.opcode.name:
        return [f"offset:{offset}"] if offset else []
    return [f"offset{index}:{offset >> 8 * index & 255}" for index in (0, 1) if offset >> 8 * index & 255]


def _memory_modifiers(instruction: Instruction, offset: list[str], chip: Chip) -> list[str]:
    """They are read from the encoding, which has what the opcode fixes and lacks what the chip ignores."""
    opcode = instruction.opcode
    words, fields = memory_words(instruction, chip), opcode.layout.fields
    has_own_mask = opcode.unit == IMAGE and "bvh" not in opcode.name
    modifiers = []
    if "format" in fields:
        modifiers.append(f"format:{words.get(fields['format'])}")
    if has_own_mask:
        modifiers.append(f"dmask:{hex(words.get(fields['dmask']))}")
        if "dim" in fields:
            modifiers.append(f"dim:SQ_RSRC_IMG_{DIMENSIONS[words.get(fields['dim'])]}")
    implied = ["unorm", "r128"] if opcode.unit == IMAGE and not has_own_mask else []
    if instruction.fields is not None:
        modifiers += _set_flags(opcode, words, names.FLAGS_BEFORE_OFFSET, implied)
    modifiers += offset + _cache_modifiers(opcode, words, chip)
    modifiers += _set_flags(opcode, words, names.FLAGS_AFTER_CACHE, implied)
    if opcode.layout.format == formats.LDSDIR:
        modifiers += [f"{name}:{words.get(fields[name])}" for name in names.WAIT_FIELDS if name in fields]
    return modifiers


def _set_flags(opcode: Opcode, words: Words, flags: list[str], implied: list[str]) -> list[str]:
    fields = opcode.layout.fields
    return [name for name in flags if name in fields and words.get(fields[name]) and name not in implied]


def _cache_modifiers(opcode: Opcode, words: Words, chip: Chip) -> list[str]:
    layout = opcode.layout
    if chip.generation < 12:
        return [word for word, field, _ in names.cache_bit_names(opcode, chip) if words.get(layout.field(field))]
    hint, scope = words.get(layout.field("th")), words.get(layout.field("scope"))
    modifiers = ["th:" + names.temporal_hint_name(opcode, hint, scope)] if hint else []
    return [*modifiers, "scope:" + names.SCOPES[scope]] if scope else modifiers
