"""Turn operands into functions that read and write them, in the forms that `isa.semantics` uses."""

from collections.abc import Callable
from typing import Any

from wavec.emulator.arrays import BOOL, U32, U64, WORD_MASK, Array, mask_to_lanes, uniform
from wavec.emulator.faults import Fault, NotModelled
from wavec.emulator.memory import PRIVATE_APERTURE, SHARED_APERTURE
from wavec.emulator.waves import Waves
from wavec.isa import operands as registers
from wavec.isa.operands import ABSENT, CONSTANT, EXEC, FIRST_VGPR, NULL, SCC, VCC, Operand

Reader = Callable[[Waves], Any]
Writer = Callable[[Waves, Any], None]

_FIXED_SOURCES = {
    NULL: 0,
    registers.SHARED_BASE: SHARED_APERTURE,
    registers.SHARED_LIMIT: SHARED_APERTURE + WORD_MASK,
    registers.PRIVATE_BASE: PRIVATE_APERTURE,
    registers.PRIVATE_LIMIT: PRIVATE_APERTURE + WORD_MASK,
}


def no_lane_set(waves: Waves, register: int) -> Array:
    mask: Array = waves.read_pair(register) if waves.lanes > 32 else waves.registers[register]
    empty: Array = mask == 0
    return empty


CONDITIONS: dict[int, Reader] = {
    SCC: lambda waves: waves.registers[SCC],
    registers.VCCZ: lambda waves: no_lane_set(waves, VCC),
    registers.EXECZ: lambda waves: no_lane_set(waves, EXEC),
}


def fixed_value(operand: Operand) -> int | None:
    """The value of an operand that is the same in every wave at all times. An absent one adds nothing."""
    if operand.bank == CONSTANT:
        return operand.value
    return 0 if operand.bank == ABSENT else _FIXED_SOURCES.get(operand.register)


def reader(operand: Operand, size: int = 0) -> Reader:
    """Gives uint32 for one word, uint64 for two, and a list of words for more."""
    size = size or operand.size
    if size > 2:
        return words_reader(operand, size)
    register, dtype = operand.register, U64 if size == 2 else U32
    if (value := fixed_value(operand)) is not None:
        constant = uniform(value, dtype)
        return lambda waves: constant
    if condition := CONDITIONS.get(register):
        return lambda waves: condition(waves).astype(dtype)
    if registers.XNACK_MASK + 2 <= register < FIRST_VGPR:
        raise NotModelled(f"the special source {register} is not modelled")
    if size == 2:
        return lambda waves: waves.read_pair(register)
    return lambda waves: waves.registers[register]


def words_reader(operand: Operand, size: int = 0) -> Reader:
    """Gives a list of words. A constant fills every one."""
    size = size or operand.size
    if (value := fixed_value(operand)) is not None:
        constants = [uniform(value)] * size
        return lambda waves: constants
    span = range(operand.register, operand.register + size)
    return lambda waves: [waves.registers[register] for register in span]


def mask_reader(operand: Operand, mask_words: int) -> Reader:
    """Gives a boolean for each lane."""
    register = operand.register
    if register >= FIRST_VGPR:
        raise Fault("takes a lane mask from a vector register")
    if fixed_value(operand) is None and register not in CONDITIONS:
        return lambda waves: waves.read_mask(register)
    read = reader(operand, mask_words)
    return lambda waves: mask_to_lanes(read(waves))


def writer(operand: Operand) -> Writer:
    """Takes what `reader` gives. Vector registers change only in active lanes."""
    register = operand.register
    if operand.size > 2:
        return words_writer(operand)
    if operand.size == 2:
        return _guarded(operand, lambda waves, value: waves.write_pair(register, value))
    if register >= FIRST_VGPR:
        return lambda waves, value: waves.write_active(register, value)
    return _guarded(operand, lambda waves, value: waves.registers.__setitem__(register, value))


def words_writer(operand: Operand) -> Writer:
    writers = [writer(registers.physical(operand.register + word)) for word in range(operand.size)]

    def write(waves: Waves, words: list[Array]) -> None:
        for write_word, word in zip(writers, words):
            write_word(waves, word)

    return _discard if operand.register == NULL else write


def mask_writer(operand: Operand) -> Writer:
    register = operand.register
    return _guarded(operand, lambda waves, lanes: waves.write_mask(register, lanes))


def write_scc(waves: Waves, value: Array) -> None:
    waves.registers[SCC] = value.astype(BOOL, copy=False)


def _discard(waves: Waves, value: Any) -> None:
    """What is written to null is lost."""


def _guarded(operand: Operand, write: Writer) -> Writer:
    if operand.register == NULL:
        return _discard
    if operand.register not in (EXEC, EXEC + 1):
        return write

    def write_exec(waves: Waves, value: Array) -> None:
        write(waves, value)
        waves.exec_changed()

    return write_exec
