"""What s_getreg and s_setreg reach, and what else a wave can ask about itself."""

from wavec.emulator.arrays import I64, U32, U64, Array, split, uniform
from wavec.emulator.faults import NotModelled
from wavec.emulator.flat import flat_scratch_value
from wavec.emulator.memory import PRIVATE_APERTURE, SHARED_APERTURE
from wavec.emulator.operands import Reader, Writer, reader, writer
from wavec.emulator.waves import Step, Waves
from wavec.isa.chips import Chip
from wavec.isa.immediates import hardware_registers
from wavec.isa.instruction import Instruction
from wavec.isa.operands import FLAT_SCRATCH, physical

_SIMDS = 4
_EXCEPTION_FLAGS = ("TRAPSTS", "EXCP_FLAG_USER")
_SCRATCH_HALVES = {"FLAT_SCR_LO": 0, "FLAT_SCR_HI": 1, "SCRATCH_BASE_LO": 0, "SCRATCH_BASE_HI": 1}
# There is one chiplet, one queue and no trap handler.
_ALWAYS_ZERO = ("HW_ID2", "XCC_ID", "TBA_LO", "TBA_HI", "TMA_LO", "TMA_HI", "TRAP_CTRL", "EXCP_FLAG_PRIV")

_GET_REAL_TIME = 0x83
_ANSWERED_WITH_ZERO = (0x80, 0x81, 0x82, 0x85, 0x87)  # doorbell, dispatch, trap memory, trap handler, shader engine


def _wave_number(waves: Waves) -> Array:
    """In its workgroup."""
    return (waves.ids[:, None] % waves.batch.waves_per_group).astype(U32)


def _place(waves: Waves, simd_position: int) -> Array:
    """The waves of every workgroup take turns on the SIMDs of the first compute unit."""
    slot, simd = divmod(_wave_number(waves), _SIMDS)
    place: Array = simd << simd_position | slot
    return place


_READERS: dict[str, Reader] = {
    **dict.fromkeys(_ALWAYS_ZERO, lambda waves: uniform(0)),
    **dict.fromkeys(_EXCEPTION_FLAGS, lambda waves: waves.batch.exception_flags[waves.ids]),
    **dict.fromkeys(("SHADER_CYCLES", "SHADER_CYCLES_LO"), lambda waves: uniform(waves.batch.clock)),
    "SHADER_CYCLES_HI": lambda waves: uniform(waves.batch.clock >> 32),
    "MODE": lambda waves: uniform(waves.mode_bits),
    "SH_MEM_BASES": lambda waves: uniform(SHARED_APERTURE >> 32 | PRIVATE_APERTURE >> 48),
    "HW_ID": lambda waves: _place(waves, 4),
    "HW_ID1": lambda waves: _place(waves, 8),
}


def _selected(instruction: Instruction, chip: Chip) -> tuple[str, int, int]:
    """The register's name, and the position and mask of the chosen bits."""
    selector = instruction.srcs[0].value
    number, position, width = selector & 63, selector >> 6 & 31, (selector >> 11 & 31) + 1
    name = next((name for name, each in hardware_registers(chip).items() if each == number), str(number))
    return name.removeprefix("HW_REG_").removeprefix("WAVE_"), position, (1 << width) - 1 << position & 0xFFFF_FFFF


def _register_reader(name: str, chip: Chip) -> Reader:
    if name in _SCRATCH_HALVES and chip.has_architected_flat_scratch:
        return lambda waves: split(flat_scratch_value(waves, chip))[_SCRATCH_HALVES[name]]
    if name in _SCRATCH_HALVES:
        return reader(physical(FLAT_SCRATCH + _SCRATCH_HALVES[name]))
    if name not in _READERS:
        raise NotModelled(f"the hardware register {name} is not modelled")
    return _READERS[name]


def _write_mode(waves: Waves, modes: Array) -> None:
    waves.set_mode(int(modes[0, 0]))
    if (modes != modes[0]).any():
        waves.differing_modes = modes[:, 0].astype(I64)


def _write_exception_flags(waves: Waves, flags: Array) -> None:
    waves.batch.exception_flags[waves.ids] = flags


def _register_writer(name: str, chip: Chip) -> Writer:
    if name in _SCRATCH_HALVES and not chip.has_architected_flat_scratch:
        return writer(physical(FLAT_SCRATCH + _SCRATCH_HALVES[name]))
    if name != "MODE" and name not in _EXCEPTION_FLAGS:
        raise NotModelled(f"a write to the hardware register {name} is not modelled")
    return _write_mode if name == "MODE" else _write_exception_flags


def get_register_step(instruction: Instruction, chip: Chip) -> Step:
    name, position, mask = _selected(instruction, chip)
    read, write = _register_reader(name, chip), writer(instruction.defs[0])
    return lambda waves: write(waves, (read(waves) & mask) >> position)


def set_register_step(instruction: Instruction, chip: Chip) -> Step:
    name, position, mask = _selected(instruction, chip)
    write, read_old, read = _register_writer(name, chip), _register_reader(name, chip), reader(instruction.srcs[1])
    return lambda waves: write(waves, read_old(waves) & ~U32.type(mask) | read(waves) << position & mask)


def wave_number_step(instruction: Instruction, chip: Chip) -> Step:
    write = writer(instruction.defs[0])
    return lambda waves: write(waves, _wave_number(waves))


def query_step(instruction: Instruction, chip: Chip) -> Step:
    """A clock, or a message with an answer. Time is the number of instructions that the batch has issued."""
    message = instruction.srcs[0].value if instruction.srcs else _GET_REAL_TIME
    if message != _GET_REAL_TIME and message not in _ANSWERED_WITH_ZERO:
        raise NotModelled("this message is not modelled")
    write, dtype = writer(instruction.defs[0]), U64 if instruction.defs[0].size == 2 else U32
    return lambda waves: write(waves, uniform(waves.batch.clock if message == _GET_REAL_TIME else 0, dtype))
