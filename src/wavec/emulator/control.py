"""Branches, calls, barriers, changes of mode, and the instructions that change no value."""

from collections.abc import Callable

import numpy as np

from wavec.emulator.arrays import I64, U32, U64, Array, uniform
from wavec.emulator.faults import Fault, NotModelled
from wavec.emulator.hardware_registers import get_register_step, query_step, set_register_step, wave_number_step
from wavec.emulator.operands import CONDITIONS, reader, write_scc, writer
from wavec.emulator.waves import Step, Waves
from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction
from wavec.isa.operands import EXECZ, M0, SCC, VCCZ

ENDED = 0  # the address of a wave that has finished
# Where the waves go next: one address for all, or one for each.
Jump = Callable[[Waves], int | Array]

# Bits of MODE.
ROUNDING = 0xF
DENORMALS = 0xF0
INDEXING = 1 << 27

_WORKGROUP_BARRIER = 0xFFFF
_DEBUG_TRAP = 3

_WITHOUT_EFFECT = (
    "s_nop", "v_nop", "ds_nop", "s_wait", "s_delay_alu", "s_clause", "s_sleep", "s_wakeup", "s_setprio", "s_icache_inv",
    "s_incperflevel", "s_decperflevel", "s_ttracedata", "s_set_inst_prefetch", "s_inst_prefetch", "s_prefetch",
    "s_buffer_prefetch", "s_version", "s_dcache", "s_gl1_inv", "s_atc_probe", "v_pipeflush", "v_clrexcp",
    "buffer_wbinvl1", "buffer_gl0_inv", "buffer_gl1_inv", "buffer_inv", "buffer_wbl2", "global_inv", "global_wb",
)  # fmt: skip
_BRANCH_CONDITIONS = {
    "s_cbranch_scc1": (SCC, True),
    "s_cbranch_scc0": (SCC, False),
    "s_cbranch_vccz": (VCCZ, True),
    "s_cbranch_vccnz": (VCCZ, False),
    "s_cbranch_execz": (EXECZ, True),
    "s_cbranch_execnz": (EXECZ, False),
}


def has_no_effect(instruction: Instruction) -> bool:
    """Waits, hints, messages and cache control. There are no caches, and the strict checks follow the waits."""
    name = instruction.opcode.name
    is_breakpoint = name == "s_trap" and instruction.srcs[0].value == _DEBUG_TRAP
    return name.startswith(_WITHOUT_EFFECT) or name == "s_sendmsg" or is_breakpoint


def waits_at_barrier(instruction: Instruction) -> bool:
    return instruction.opcode.name in ("s_barrier", "s_barrier_wait")


def changes_mode(instruction: Instruction) -> bool:
    return instruction.opcode.name.startswith(("s_setreg", "s_round_mode", "s_set_gpr_idx"))


def find_jump(instruction: Instruction, following: int) -> Jump | None:
    name, target = instruction.opcode.name, instruction.target
    if name in _BRANCH_CONDITIONS:
        register, taken_if = _BRANCH_CONDITIONS[name]
        return _two_way(register, *((target, following) if taken_if else (following, target)))
    if name.startswith("s_endpgm"):
        return lambda waves: ENDED
    if name.startswith("s_cbranch_cdbg"):  # no debugger is attached
        return lambda waves: following
    if name not in ("s_branch", "s_call_b64", "s_setpc_b64", "s_swappc_b64"):
        return None
    read = reader(instruction.srcs[0]) if name.endswith("pc_b64") else None
    links = [writer(link) for link in instruction.defs]

    def jump(waves: Waves) -> int | Array:
        destination = target if read is None else _common_address(read(waves))
        for write in links:
            write(waves, uniform(following, U64))
        return destination

    return jump


def _two_way(register: int, if_true: int, if_false: int) -> Jump:
    read = CONDITIONS[register]

    def jump(waves: Waves) -> int | Array:
        condition = read(waves)
        count = np.count_nonzero(condition)
        if count == len(condition):
            return if_true
        return np.where(condition[:, 0], if_true, if_false) if count else if_false

    return jump


def _common_address(addresses: Array) -> int | Array:
    signed = addresses[:, 0].astype(I64)
    if (signed <= ENDED).any():
        raise Fault(f"jumps to {int(addresses[signed.argmin(), 0]):#x}, which is not code")
    return int(signed[0]) if (signed == signed[0]).all() else signed


def control_step(instruction: Instruction, chip: Chip, following: int) -> Step | None:
    name = instruction.opcode.name
    if name == "s_getpc_b64":
        write, address = writer(instruction.defs[0]), uniform(following, U64)
        return lambda waves: write(waves, address)
    for prefix, make_step in _STEPS.items():
        if name.startswith(prefix):
            return make_step(instruction, chip)
    return None


def _barrier_step(instruction: Instruction, chip: Chip) -> Step:
    """The signal. The scheduler does the waiting."""
    name = instruction.opcode.name
    if instruction.srcs and instruction.srcs[0].value & 0xFFFF != _WORKGROUP_BARRIER:
        raise NotModelled("only the workgroup barrier is modelled")

    def step(waves: Waves) -> None:
        signals = waves.batch.barrier_signals
        if name != "s_barrier_wait":
            signals[waves.ids] += 1
        if name == "s_barrier_signal_isfirst":
            by_group = signals.copy()
            by_group[waves.ids] -= 1
            groups = waves.ids // waves.batch.waves_per_group
            earlier = by_group.reshape(-1, waves.batch.waves_per_group).max(axis=1)[groups]
            write_scc(waves, ((signals[waves.ids] > earlier) & (np.diff(groups, prepend=-1) != 0))[:, None])

    return step


def _float_mode_step(instruction: Instruction, chip: Chip) -> Step:
    setting = instruction.srcs[0].value & 15
    mask, bits = (ROUNDING, setting) if instruction.opcode.name == "s_round_mode" else (DENORMALS, setting << 4)
    return lambda waves: waves.set_mode(waves.mode_bits & ~mask | bits)


def _index_mode_step(instruction: Instruction, chip: Chip) -> Step:
    """m0 holds the index in bits 0 to 7, and in bits 12 to 15 which operands it moves."""
    action = instruction.opcode.name.removeprefix("s_set_gpr_idx_")
    fields = {"on": [(0, 0xFF), (12, 15)], "idx": [(0, 0xFF)], "mode": [(12, 15)], "off": []}[action]
    readers = [reader(source) for source in instruction.srcs]

    def step(waves: Waves) -> None:
        for (position, mask), read in zip(fields, readers):
            waves.registers[M0] = waves.registers[M0] & ~U32.type(mask << position) | (read(waves) & mask) << position
        if action in ("on", "off"):
            waves.set_mode(waves.mode_bits | INDEXING if action == "on" else waves.mode_bits & ~INDEXING)

    return step


def _stop(instruction: Instruction, chip: Chip) -> Step:
    raise Fault("stops the kernel")


_STEPS: dict[str, Callable[[Instruction, Chip], Step]] = {
    "s_barrier": _barrier_step,
    "s_getreg": get_register_step,
    "s_setreg": set_register_step,
    "s_get_waveid": wave_number_step,
    "s_round_mode": _float_mode_step,
    "s_denorm_mode": _float_mode_step,
    "s_set_gpr_idx": _index_mode_step,
    "s_memtime": query_step,
    "s_memrealtime": query_step,
    "s_sendmsg_rtn": query_step,
    "s_trap": _stop,
    "s_sethalt": _stop,
    "s_sendmsghalt": _stop,
    "s_code_end": _stop,
    "v_illegal": _stop,
}
