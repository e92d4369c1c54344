"""A function's instructions as bytes, with its branches resolved."""

from librt.strings import BytesWriter, write_u32_le

from wavec.emit.islands import add_islands
from wavec.errors import CompileError, InternalError
from wavec.isa.chips import Chip
from wavec.isa.encoder import encode
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import PSEUDO
from wavec.isa.operands import OFF, SYMBOL, Operand, immediate, physical
from wavec.mir.function import MachineFunction
from wavec.native import Final, final

S_NOP: Final = 0xBF800000
ENTRY_ALIGN: Final = 256
_MAX_ISLAND_ROUNDS: Final = 4
_FAULTY_BRANCH_OFFSET: Final = 0x3F


@final
class Code:
    def __init__(self, function: MachineFunction) -> None:
        self.function = function
        self.preamble = _preload_preamble(function)  # padded to ENTRY_ALIGN
        self.content = b""
        self.symbol_uses: list[tuple[int, Operand]] = []  # the offset of each literal that a relocation fills
        self.rows: list[
            tuple[int, Instruction]
        ] = []  # those that start another place in the source, with their offsets


def encode_function(function: MachineFunction) -> Code:
    """Where a branch cannot be encoded as it is, this changes the function's blocks."""
    code = Code(function)
    rounds = 0
    while True:
        out = BytesWriter()
        starts = [0] * function.label_count
        branches: list[tuple[int, Instruction]] = []
        _encode_blocks(code, out, starts, branches)
        if not _patch_branches(out, starts, branches):
            rounds += 1
            if rounds > _MAX_ISLAND_ROUNDS:
                raise CompileError(f"'{function.name}' has too many long branches", function.position)
            add_islands(function)
        elif not _avoid_faulty_offsets(function, starts, branches):
            code.content = out.getvalue()
            return code


def pad_code(out: BytesWriter, align: int, word: int = S_NOP) -> None:
    while len(out) % align:
        write_u32_le(out, word)


def end_padding(chip: Chip) -> tuple[int, int, int]:
    """What must follow the code, for the chips that prefetch past its end: an alignment, a word, and how many."""
    if chip.has_unified_registers:
        return 64, S_NOP, 256
    if chip.generation < 10:
        return 4, S_NOP, 0
    line = 128 if chip.generation >= 11 else 64
    return line, 0xBF9F0000, 3 * line // 4  # s_code_end


def _encode_blocks(code: Code, out: BytesWriter, starts: list[int], branches: list[tuple[int, Instruction]]) -> None:
    chip = code.function.chip
    code.symbol_uses, code.rows = [], []
    places = code.function.places
    for instruction in code.preamble:
        encode(instruction, chip, out)
    pad_code(out, ENTRY_ALIGN)
    for block in code.function.blocks:
        starts[block.label] = len(out)
        for instruction in block.instructions:
            if instruction.opcode.unit == PSEUDO:
                raise InternalError(f"{instruction.opcode.name} is left in '{code.function.name}'")
            if places and instruction.position in places:
                if not code.rows or places[instruction.position] != places[code.rows[-1][1].position]:
                    code.rows.append((len(out), instruction))
            encode(instruction, chip, out)
            if instruction.target >= 0:
                branches.append((len(out), instruction))
            for source in instruction.srcs:
                if source.bank == SYMBOL:
                    code.symbol_uses.append((len(out) - 4, source))


def _patch_branches(out: BytesWriter, starts: list[int], branches: list[tuple[int, Instruction]]) -> bool:
    """False if one does not reach."""
    for end, branch in branches:
        words = starts[branch.target] - end >> 2
        if not -0x8000 <= words <= 0x7FFF:
            return False
        out[end - 4] = words & 0xFF
        out[end - 3] = words >> 8 & 0xFF
    return True


def _avoid_faulty_offsets(
    function: MachineFunction, starts: list[int], branches: list[tuple[int, Instruction]]
) -> bool:
    """gfx10.1 gets one branch offset wrong. Lengthen each such branch by a no-op, and say if there was any."""
    if not 1010 <= function.chip.level < 1030:
        return False
    faulty = {branch for end, branch in branches if starts[branch.target] - end == 4 * _FAULTY_BRANCH_OFFSET}
    for block in function.blocks:
        for index in range(len(block.instructions), 0, -1):
            if block.instructions[index - 1] in faulty:
                block.instructions.insert(index, Instruction(function.chip.opcode("s_nop"), [], [immediate(0)]))
    return bool(faulty)


def _preload_preamble(function: MachineFunction) -> list[Instruction]:
    """Firmware that preloads arguments skips the first 256 bytes. For other firmware, they load the arguments."""
    interface, chip = function.interface, function.chip
    if not interface.preloaded_words:
        return []
    arguments = physical(interface.input_register("kernarg_segment_ptr"), 2)
    first = interface.input_register("") - interface.preloaded_words
    preamble: list[Instruction] = []
    word = 0
    while word < interface.preloaded_words:
        register, left = first + word, interface.preloaded_words - word
        size = min(1 << (left.bit_length() - 1), register & -register if register & 3 else 16)
        load = Instruction(chip.opcode(f"s_load_b{32 * size}"), [physical(register, size)], [arguments, OFF])
        load.offset = 4 * word
        preamble.append(load)
        word += size
    preamble.append(Instruction(chip.opcode("s_waitcnt"), [], [immediate(0)]))
    return preamble
