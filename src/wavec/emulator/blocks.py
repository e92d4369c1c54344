"""Machine code as straight runs of steps, each decoded when it is first reached."""

from typing import NamedTuple

from wavec.emit.elf import SHF_EXECINSTR
from wavec.emulator.control import ENDED, Jump, changes_mode, find_jump, has_no_effect, waits_at_barrier
from wavec.emulator.executable import Executable
from wavec.emulator.faults import Fault, NotModelled
from wavec.emulator.paths import Paths
from wavec.emulator.translate import RegisterLimits, translate
from wavec.emulator.waves import Step, Waves
from wavec.isa.chips import Chip
from wavec.isa.decoder import DecodeError, decode
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import BRANCH


class Block:
    def __init__(self, address: int) -> None:
        self.instructions: list[Instruction] = []
        self.steps: list[tuple[Step, Instruction]] = []  # none for waits and hints
        self.following = address
        self.jump: Jump | None = None
        self.waits_at_barrier = False


class Code:
    """`exits` are addresses at which a wave ends without s_endpgm."""

    def __init__(self, executable: Executable, chip: Chip, limits: RegisterLimits, exits: tuple[int, ...] = ()) -> None:
        self.executable = executable
        self.chip = chip
        self.limits = limits
        self.paths = Paths(chip)
        self.exits = exits
        self._sections = [
            _CodeSection(address, data.tobytes())
            for address, section, data in executable.sections
            if section.flags & SHF_EXECINSTR
        ]
        self._blocks: dict[tuple[int, int], Block] = {}
        self._decoded: dict[int, tuple[Instruction, int]] = {}
        self._targets = set(exits)  # blocks end before these, so that waves can meet there

    def block_at(self, address: int, mode_bits: int) -> Block:
        block = self._blocks.get((address, mode_bits))
        if block is None:
            block = self._blocks[address, mode_bits] = self._build(address, mode_bits)
        return block

    def instruction_at(self, address: int) -> tuple[Instruction, int]:
        """The instruction and the address after it."""
        if address not in self._decoded:
            section = next((each for each in self._sections if 0 <= address - each.start < len(each.code)), None)
            if section is None or address % 4:
                raise Fault(f"goes to {address:#x}, which is not code")
            try:
                instruction, size = decode(section.code, address - section.start, self.chip)
            except DecodeError as error:
                raise NotModelled(
                    f"cannot decode the instruction at {self.executable.describe(address)}: {error}"
                ) from None
            instruction.position = address
            if instruction.opcode.flags & BRANCH:
                instruction.target += section.start
                self._targets.add(instruction.target)
            self._decoded[address] = instruction, address + size
        return self._decoded[address]

    def _build(self, address: int, mode_bits: int) -> Block:
        block = Block(address)
        if address in self.exits:
            block.following = ENDED
            return block
        while self._extend(block, mode_bits) and block.following not in self._targets:
            pass
        return block

    def _extend(self, block: Block, mode_bits: int) -> bool:
        """Add the next instruction, and say whether more may follow. What is wrong with it shows when it is reached."""
        try:
            instruction, block.following = self.instruction_at(block.following)
        except Fault:
            if block.instructions:
                return False
            raise
        block.instructions.append(instruction)
        try:
            self.limits.check(instruction)
            block.jump = find_jump(instruction, block.following)
            if block.jump is None and not has_no_effect(instruction):
                step = translate(instruction, self.chip, block.following, self.limits, mode_bits)
                block.steps.append((step, instruction))
        except Fault as fault:
            block.steps.append((_raising(type(fault), str(fault)), instruction))
            return False
        block.waits_at_barrier = waits_at_barrier(instruction)
        return not (block.jump or block.waits_at_barrier or changes_mode(instruction))


class _CodeSection(NamedTuple):
    start: int
    code: bytes


def _raising(kind: type[Fault], reason: str) -> Step:
    def step(waves: Waves) -> None:
        raise kind(reason)

    return step
