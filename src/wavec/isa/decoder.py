"""Turns machine code back into instructions, by the layouts in data/formats.txt."""

from wavec.errors import Error
from wavec.isa import formats, images
from wavec.isa import modifier_names as names
from wavec.isa.chips import Chip
from wavec.isa.constants import (
    FIRST_FLOAT_CODE,
    INV_2PI_CODE,
    LITERAL_CODE,
    MINUS_SIXTEEN_CODE,
    ZERO_CODE,
    constant_type,
    constant_width,
    inline_value,
)
from wavec.isa.formats import DPP, DPP8, NO_FORMAT, SDWA, Words
from wavec.isa.forms import (
    DPP8_CODE,
    DPP8_FI_CODE,
    DPP_CODE,
    LONG,
    RESULT_HALF,
    SDWA_CODE,
    UPPER_HALF,
    WHOLE_WORD,
    choose_form,
    exchange_low_bits,
)
from wavec.isa.instruction import Instruction
from wavec.isa.memory_encoder import CACHE_FIELDS, NO_SADDR, buffer_address_words, offset_fits, offset_is_signed
from wavec.isa.opcode import (
    BRANCH,
    BUFFER,
    F64,
    FIELD,
    GLOBAL,
    HAS_BYTE_SEL,
    HAS_DPP,
    HAS_SDWA,
    IMAGE,
    LANE_MASK,
    MATRIX,
    SCRATCH,
    Opcode,
    Slot,
)
from wavec.isa.operands import (
    ABSENT,
    AGPR,
    CONSTANT,
    FIRST_AGPR,
    FIRST_VGPR,
    NULL,
    OFF,
    SGPR,
    VCC,
    VGPR,
    Operand,
    immediate,
    physical,
)
from wavec.isa.registers import register_code, register_of_code
from wavec.isa.tables import OpcodeTable
from wavec.native import Final, final

_EXTENSIONS: Final = {DPP_CODE: DPP, DPP8_CODE: DPP8, DPP8_FI_CODE: DPP8, SDWA_CODE: SDWA}
_MEMORY_FIELDS: Final = [
    *names.FLAGS_BEFORE_OFFSET,
    *names.FLAGS_AFTER_CACHE,
    *names.WAIT_FIELDS,
    "format",
    "dmask",
    "dim",
]
_SMALL_FLOAT_WORDS: Final = [8, 8, 6, 6, 4, 4, 4, 4]  # a factor of the f8f6f4 products, by cbsz or blgp


class DecodeError(Error):
    """Bytes that are no instruction of the chip."""


_indices: Final[dict[OpcodeTable, dict[tuple[int, int], list[Opcode]]]] = {}


def _opcodes_by_number(table: OpcodeTable) -> dict[tuple[int, int], list[Opcode]]:
    """Opcodes that share a number differ in the fields that they fix; the one that fixes most comes first."""
    index = _indices.get(table)
    if index is None:
        index = {}
        for opcode in sorted(table.all_opcodes(), key=lambda each: -each.words.bit_count()):
            index.setdefault((opcode.layout.format, opcode.number), []).append(opcode)
            if opcode.short_format != opcode.layout.format:
                index[opcode.short_format, opcode.short_number] = [opcode]
            index[formats.VOPD, opcode.dual_number] = [opcode]
        _indices[table] = index
    return index


def decode(code: bytes, address: int, chip: Chip) -> tuple[Instruction, int]:
    """The instruction that starts at `code[address]`, and its size in bytes."""
    decoder = _Decoder(code, address, chip)
    instruction = decoder.instruction()
    return instruction, decoder.end - address


@final
class _Decoder:
    def __init__(self, code: bytes, address: int, chip: Chip) -> None:
        self.code = code
        self.address = address
        self.end = address
        self.chip = chip
        self.literal = -1
        self.words = Words(self._next_word())
        self.layout = chip.table.layouts.matching(self.words.first)
        if self.layout.size > 1:
            self.words.second = self._next_word()
        if self.layout.size > 2:
            self.words.third = self._next_word()

    def _next_word(self) -> int:
        if self.end + 4 > len(self.code):
            raise DecodeError("the code ends inside an instruction")
        self.end += 4
        return int.from_bytes(self.code[self.end - 4 : self.end], "little")

    def _get(self, name: str) -> int:
        return self.words.get(self.layout.field(name))

    def _new(self, number: int) -> Instruction:
        candidates = _opcodes_by_number(self.chip.table).get((self.layout.format, number), [])
        if not candidates or self.layout.format == NO_FORMAT:
            raise DecodeError(f"{self.words.first:#010x} starts no instruction of {self.chip.name}")
        matching = [opcode for opcode in candidates if not opcode.words.without(self.words).bit_count()]
        return Instruction(matching[0] if matching else candidates[-1], [], [], self.address)

    def instruction(self) -> Instruction:
        format = self.layout.format
        instruction = self._new(self._get("op"))
        if format <= formats.SOP2:
            self._scalar(instruction)
        elif format <= formats.VOP2:
            self._short(instruction)
        elif format <= formats.VOP3 or format == formats.VINTERP:
            self._long(instruction)
        elif format == formats.VOPD:
            self._pair(instruction)
        else:
            self._memory(instruction)
        return instruction

    # Operands.

    def _register(self, code: int, size: int, in_agprs: bool = False) -> Operand:
        register = register_of_code(code, self.chip)
        if register < 0 or (code >= FIRST_VGPR and code + size > FIRST_AGPR):
            raise DecodeError(f"operand code {code} is no register of {self.chip.name}")
        return physical(register + FIRST_AGPR - FIRST_VGPR if in_agprs and code >= FIRST_VGPR else register, size)

    def _literal_word(self) -> int:
        if self.literal < 0:
            self.literal = self._next_word()
        return self.literal

    def _source(self, instruction: Instruction, code: int, size: int, in_agprs: bool = False) -> Operand:
        """The next source of the instruction, from its 9-bit code."""
        opcode, index = instruction.opcode, len(instruction.srcs)
        slot = opcode.srcs[index]
        if slot.role == "tied":
            return instruction.defs[0]
        if slot.role == "parameter" and code >= len(names.PARAMETERS):
            raise DecodeError(f"there is no interpolation parameter {code}")
        if slot.type == FIELD:
            return immediate(self._literal_word() if slot.role == "literal" else code)
        type = constant_type(instruction, index)
        width = constant_width(type, size)
        if ZERO_CODE <= code <= MINUS_SIXTEEN_CODE or FIRST_FLOAT_CODE <= code <= INV_2PI_CODE:
            return immediate(inline_value(code, type, size), 2 if width == 64 else 1)
        if code != LITERAL_CODE:
            return self._register(code, size, in_agprs or slot.banks == AGPR)
        word = self._literal_word()
        if width < 64:
            return immediate(word & (1 << width) - 1)
        is_negative = word >> 31 and "_i64" in opcode.name
        return immediate(word << 32 if type == F64 else word | 0xFFFFFFFF << 32 if is_negative else word, 2)

    def _result(self, slot: Slot, number: int, in_agprs: bool = False) -> Operand:
        code = number if slot.banks == SGPR else FIRST_VGPR | number
        return self._register(code, slot.size, in_agprs or slot.banks == AGPR)

    # The ALU formats.

    def _scalar(self, instruction: Instruction) -> None:
        opcode = instruction.opcode
        instruction.defs = [self._result(slot, self._get("sdst")) for slot in opcode.defs]
        for slot in opcode.srcs:
            instruction.srcs.append(self._source(instruction, self.words.get(slot.field), slot.size))
        if opcode.flags & BRANCH:
            instruction.target = self.end + 4 * ((self._get("simm16") ^ 0x8000) - 0x8000)

    def _short(self, instruction: Instruction) -> None:
        codes = [self._get("src0"), FIRST_VGPR | self._get("src1")]
        mask = self._extension(instruction, codes, True)
        self._short_operands(instruction, self._get("vdst"), codes, mask)

    def _short_operands(self, instruction: Instruction, vdst: int, codes: list[int], mask: int) -> None:
        opcode = instruction.opcode
        for slot in opcode.defs:
            if slot.type == LANE_MASK:
                instruction.defs.append(self._register(mask, slot.size))
            else:
                number = self._without_half(instruction, slot, FIRST_VGPR | vdst, RESULT_HALF)
                instruction.defs.append(self._result(slot, (codes[0] if slot.role == "src0" else number) & 255))
        for index, slot in enumerate(opcode.srcs):
            code = VCC if slot.type == LANE_MASK else codes[slot.role != "src0"]
            if slot.role == "src1" and not slot.banks & VGPR:
                code &= 255
            code = self._without_half(instruction, slot, code, 1 << index)
            instruction.srcs.append(self._source(instruction, code, slot.size))

    def _without_half(self, instruction: Instruction, slot: Slot, code: int, op_sel_bit: int) -> int:
        if slot.half and code >= FIRST_VGPR + UPPER_HALF:
            instruction.op_sel |= op_sel_bit
            return code - UPPER_HALF
        return code

    def _pair(self, x: Instruction) -> None:
        y = x.dual = self._new(self._get("op_y"))
        vdst = self._get("vdst")
        self._short_operands(x, vdst, [self._get("src0"), FIRST_VGPR | self._get("src1")], VCC)
        y_codes = [self._get("src0_y"), FIRST_VGPR | self._get("src1_y")]
        self._short_operands(y, self._get("vdst_y") << 1 | ~vdst & 1, y_codes, VCC)

    def _extension(self, instruction: Instruction, codes: list[int], is_short: bool) -> int:
        """Reads a DPP or SDWA word if there is one, and puts the real sources in `codes`. Returns the mask's code."""
        extension = _EXTENSIONS.get(codes[0], NO_FORMAT)
        if extension == NO_FORMAT or not instruction.opcode.flags & (HAS_SDWA if extension == SDWA else HAS_DPP):
            return VCC
        if extension not in self.chip.table.layouts.rows:
            raise DecodeError(f"{self.chip.name} has no {formats.FORMAT_NAMES[extension]}")
        layout, words = self.chip.table.layouts.get(extension), Words(self._next_word())
        values = {name: words.get(field) for name, field in layout.fields.items()}
        if extension == DPP8:
            values["fi"] = int(codes[0] == DPP8_FI_CODE)
        codes[0] = FIRST_VGPR | values.pop("src0")
        neg, abs = values.pop("neg", 0), values.pop("abs", 0)
        if is_short:
            instruction.neg, instruction.abs = neg, abs
        instruction.fields = values
        return _take_sdwa_fields(instruction, values, codes) if extension == SDWA else VCC

    def _long(self, instruction: Instruction) -> None:
        opcode = instruction.opcode
        is_mfma = opcode.flags & MATRIX != 0 and self.chip.has_mfma
        codes = [self.words.get(slot.field) for slot in opcode.srcs]
        if codes and opcode.srcs[0].type != FIELD:
            self._extension(instruction, codes, False)
        sizes = [slot.size for slot in opcode.srcs]
        in_agprs = 0  # a bit for each source
        if is_mfma:
            instruction.fields = {name: self._get(name) for name in names.MATRIX_FIELDS}
            in_agprs = self._get("op_sel_hi") & 3 | (self._get("acc") << 2 if opcode.tied < 0 else 0)
            if sizes[0] == 0:
                sizes[:2] = [_SMALL_FLOAT_WORDS[self._get("cbsz")], _SMALL_FLOAT_WORDS[self._get("blgp")]]
        else:
            self._long_modifiers(instruction)
        for slot in opcode.defs:
            instruction.defs.append(
                self._result(slot, self.words.get(slot.field) & 255, is_mfma and self._get("acc") != 0)
            )
        for index, code in enumerate(codes):
            instruction.srcs.append(self._source(instruction, code, sizes[index], in_agprs >> index & 1 != 0))
        instruction.keep_long = choose_form(instruction, self.chip) != LONG

    def _long_modifiers(self, instruction: Instruction) -> None:
        opcode = instruction.opcode
        if len(opcode.defs) < 2:
            instruction.op_sel = self._get("op_sel")
            if opcode.flags & HAS_BYTE_SEL:
                instruction.op_sel = exchange_low_bits(instruction.op_sel)
        if "bitop3" in opcode.name:
            instruction.fields = {"bitop3": self._get("bitop3")}
            return
        if self.layout.format == formats.VINTERP:
            instruction.fields = {"wait_exp": self._get("wait_exp")}
        instruction.neg, instruction.omod = self._get("neg"), self._get("omod")
        instruction.op_sel_hi = self._get("op_sel_hi")
        instruction.abs = self._get("abs") if len(opcode.defs) < 2 else 0
        instruction.clamp = self._get("clamp") != 0 and (len(opcode.defs) < 2 or self.chip.generation >= 8)

    # The other formats.

    def _memory(self, instruction: Instruction) -> None:
        opcode, layout = instruction.opcode, self.layout
        own = self.words.without(opcode.words)
        fields = {name: own.get(layout.field(name)) for name in _MEMORY_FIELDS if own.get(layout.field(name))}
        if layout.format == formats.EXP:
            fields["target"] = self._get("target")
        instruction.fields = fields or None
        instruction.cache = sum([own.get(layout.field(name)) * unit for name, unit in CACHE_FIELDS])
        instruction.offset = self._get("offset")
        if offset_is_signed(opcode, self.chip) and instruction.offset >= layout.offset.limit // 2:
            instruction.offset -= layout.offset.limit
        if not offset_fits(instruction.offset, opcode, self.chip):
            raise DecodeError(f"offset {instruction.offset} is out of range for {opcode.mnemonic}")
        instruction.defs = [self._memory_operand(instruction, slot) for slot in opcode.defs]
        for slot in opcode.srcs:
            instruction.srcs.append(self._memory_operand(instruction, slot))
        if opcode.unit == IMAGE:
            self._image_address(instruction)

    def _memory_operand(self, instruction: Instruction, slot: Slot) -> Operand:
        opcode, number = instruction.opcode, self.words.get(slot.field)
        if slot.banks == ABSENT:
            return OFF
        if slot.role == "tied" or slot.type == FIELD or slot.banks & CONSTANT:
            return self._source(instruction, number, 1)
        if slot.role == "soffset":
            return self._register(number, 1) if opcode.unit == BUFFER else self._scalar_offset(instruction)
        if slot.role == "saddr" and not self._has_saddr():
            return OFF
        if slot.banks & SGPR:
            return self._register(number, 4 if slot.role == "resource" and self._get("r128") else slot.size)
        size = self._vector_words(instruction, slot)
        in_agprs = slot.banks & AGPR != 0 and self._get("acc") != 0
        return self._register(FIRST_VGPR | number, size, in_agprs) if size else OFF

    def _has_saddr(self) -> bool:
        saddr = self._get("saddr")
        return saddr != NO_SADDR and not (self.chip.has_null_register and saddr == register_code(NULL, self.chip))

    def _vector_words(self, instruction: Instruction, slot: Slot) -> int:
        """The size of a vector operand; 0 if it is off."""
        unit = instruction.opcode.unit
        if self.layout.format == formats.EXP:
            index, enable = len(instruction.srcs), self._get("enable")
            return enable >> (2 * index if instruction.field("compr") else index) & 1
        if slot.role != "vaddr":
            return images.data_words(instruction, self.chip) if unit == IMAGE else slot.size + instruction.field("tfe")
        if unit == BUFFER:
            return buffer_address_words(instruction)
        if unit == GLOBAL:
            return 1 if self._has_saddr() else 2
        if unit == SCRATCH and "sve" in self.layout.fields:
            return self._get("sve")
        if unit == SCRATCH:
            return int(not self._has_saddr() and (self.chip.generation < 10 or self._get("saddr") != NO_SADDR))
        return slot.size or 1

    def _scalar_offset(self, instruction: Instruction) -> Operand:
        generation = self.chip.generation
        if generation >= 10 or self._get("soe"):
            register = self._register(self._get("soffset"), 1)
            return OFF if register.register == NULL else register
        if generation == 7 and not self._get("imm") and instruction.offset == LITERAL_CODE:
            instruction.offset = self._next_word()
        elif not self._get("imm"):
            instruction.offset = 0
            return self._register(self._get("offset") & 255, 1)
        if generation < 8:
            instruction.offset *= 4
        return OFF

    def _image_address(self, instruction: Instruction) -> None:
        words = images.address_words(instruction)
        numbers = [
            self._get(name) for name in ("vaddr", "vaddr1", "vaddr2", "vaddr3", "vaddr4") if name in self.layout.fields
        ]
        for _ in range(self._get("nsa")):
            numbers += self._next_word().to_bytes(4, "little")
        sizes = images.part_sizes(instruction, words, self.chip) if len(numbers) > 1 else [words if words <= 12 else 16]
        parts = [self._register(FIRST_VGPR | number, size) for number, size in zip(numbers, sizes)]
        instruction.srcs[0] = parts[0]
        instruction.srcs += parts[1:]


def _take_sdwa_fields(instruction: Instruction, values: dict[str, int], codes: list[int]) -> int:
    """Leaves in `values` only what `Instruction.fields` holds. Returns the code of a compare's result."""
    scalar, sdst, has_sdst = values.pop("scalar"), values.pop("sdst"), values.pop("has_sdst")
    clamp, omod = values.pop("clamp"), values.pop("omod")
    for index in range(2):
        if scalar >> index & 1:
            codes[index] &= 255
    if instruction.opcode.short_format == formats.VOP1:
        values["src1_sel"] = WHOLE_WORD
    if max(values["src0_sel"], values["src1_sel"]) > WHOLE_WORD:
        raise DecodeError("an SDWA selector is out of range")
    if instruction.opcode.short_format == formats.VOPC:
        values["dst_sel"], values["dst_unused"] = WHOLE_WORD, 0
        instruction.clamp = clamp != 0 and not has_sdst
        return sdst if has_sdst else VCC
    if values["dst_sel"] > WHOLE_WORD or values["dst_unused"] >= len(names.UNUSED_BITS):
        raise DecodeError("an SDWA result's selector is out of range")
    instruction.clamp, instruction.omod = clamp != 0, omod
    return VCC
