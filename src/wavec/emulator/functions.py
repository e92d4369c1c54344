"""Call a plain function by LLVM's convention, or run a shader, on given register values."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from typing import TextIO

import numpy as np

from wavec.backend.abi.convention import (
    RETURN_ADDRESS,
    SCRATCH_RESOURCE,
    STACK_ALIGN,
    STACK_POINTER,
    argument_sgprs,
    is_preserved,
)
from wavec.emulator.arguments import Buffers, hidden_block
from wavec.emulator.arrays import U8, U32, U64, Array, expand, mask_to_lanes, round_up, split, uniform
from wavec.emulator.blocks import Code
from wavec.emulator.buffers import scratch_resource
from wavec.emulator.dispatch import Dispatch, pack_item_ids, pointer_words, set_architected_sgprs
from wavec.emulator.executable import CodeObjects, Executable, load
from wavec.emulator.flat import flat_scratch_value
from wavec.emulator.launch import DEFAULT_STACK_SIZE, Counts, count, trace_stream
from wavec.emulator.memory import IMAGE_BASE
from wavec.emulator.scheduler import DEFAULT_MAX_STEPS, Execution, Scheduler
from wavec.emulator.trace import register_name
from wavec.emulator.translate import RegisterLimits
from wavec.emulator.waves import Batch, Registers, Waves
from wavec.errors import KernelFault, LaunchError
from wavec.isa.chips import Chip
from wavec.isa.operands import EXEC, FIRST_VGPR, FLAT_SCRATCH, M0

_CALLER = IMAGE_BASE - 4  # where a function returns to
_COMPUTE_MODE, _SHADER_MODE = 0x3F0, 0x1F0  # denormals are kept; only compute has IEEE mode on
_FIRST_IMPLICIT_SGPR = 4
_ITEM_IDS = FIRST_VGPR + 31

Word = int | Array


class Returned:
    """The state of the waves after the call."""

    def __init__(self, waves: Waves, frame: Array, counts: Counts) -> None:
        self._waves = waves
        self.frame = frame
        self.counts = counts

    def vgpr(self, number: int) -> Array:
        return expand(self._waves.registers[FIRST_VGPR + number], self._waves.shape)

    def sgpr(self, number: int) -> Array:
        return expand(self._waves.registers[number], (self._waves.count, 1))[:, 0]


@lru_cache(maxsize=64)
def _code(executable: Executable, chip: Chip, exit_address: int) -> Code:
    return Code(executable, chip, RegisterLimits(), (exit_address,))


def call(
    objects: CodeObjects,
    name: str,
    vgprs: Sequence[Word] = (),
    sgprs: Sequence[Word] = (),
    stack: Sequence[Word] = (),
    *,
    exec_mask: int | None = None,
    shader: bool = False,
    graphics: bool = False,
    result_vgprs: int = 0,
    frame: int | Array = 0,
    lds: int = 0,
    mode: int | None = None,
    stack_size: int = DEFAULT_STACK_SIZE,
    memory: Mapping[int, Array] | None = None,
    max_steps: int = DEFAULT_MAX_STEPS,
    strict: bool = True,
    trace: bool | TextIO | None = None,
    mcpu: str | None = None,
    wave_size: int | None = None,
) -> Returned:
    """Each wave is a workgroup of its own. `graphics` selects the amdgpu_gfx convention, whose results may fill so
    many `result_vgprs` that they reach the preserved ones."""
    executable = load(objects, mcpu)
    chip, entry = executable.chip(wave_size or 0), executable.address_of(name)
    code = _code(executable, chip, entry + executable.symbols[name].symbol.size if shader else _CALLER)
    vectors, stacked = (_per_lane(words, chip) for words in (vgprs, stack))
    scalars = [np.asarray(word).astype(U32).reshape(-1, 1) for word in sgprs]
    caller_frame = np.zeros((1, 1, frame), U8) if isinstance(frame, int) else frame
    wave_count = _wave_count([*vectors, *stacked, *scalars, caller_frame])

    dispatch = Dispatch(chip, executable.new_memory(), wave_count, chip.wave_size)
    buffers = Buffers(dispatch.memory, memory)
    stack_pointer = round_up(caller_frame.shape[2], STACK_ALIGN)
    batch = Batch(dispatch.memory, wave_count, 1, chip.wave_size, lds, stack_pointer + 4 * len(stack) + stack_size)
    active = None if exec_mask is None else mask_to_lanes(uniform(exec_mask, U64))[:, : chip.wave_size]
    mode = mode if mode is not None else _SHADER_MODE if shader or graphics else _COMPUTE_MODE
    waves = dispatch.new_waves(batch, mode, active)
    scratch = batch.scratch.data.reshape(*waves.shape, -1)
    scratch[..., : caller_frame.shape[2]] = caller_frame
    for index, word in enumerate(stacked):
        scratch.view(U32)[..., stack_pointer // 4 + index] = word
    if shader:
        waves.registers.update(enumerate([*scalars, waves.scratch_offsets().astype(U32)]))
    else:
        _enter_function(waves, dispatch, stack_pointer)
        waves.registers.update(zip(argument_sgprs(chip, graphics), scalars))
    waves.registers.update(enumerate(vectors, FIRST_VGPR))

    before = _EntryState(waves, result_vgprs)
    execution = Execution(code, strict, max_steps, trace_stream(trace), keeps_final_registers=True)
    scheduler = Scheduler(execution, waves, entry, partial(dispatch.name_wave, 0))
    scheduler.run()
    if not shader and strict:
        before.check_preserved(name, chip, waves, scheduler.modes, graphics)
    buffers.copy_back()
    return Returned(waves, scratch[..., : caller_frame.shape[2]], count(execution, dispatch))


def _per_lane(words: Sequence[Word], chip: Chip) -> list[Array]:
    values = [np.atleast_2d(word).astype(U32) for word in words]
    if any(value.ndim != 2 or value.shape[1] not in (1, chip.wave_size) for value in values):
        raise LaunchError(f"a vector value must have the shape ({chip.wave_size},) or (waves, {chip.wave_size})")
    return values


def _wave_count(values: list[Array]) -> int:
    counts = {len(value) for value in values} - {1}
    if len(counts) > 1:
        raise LaunchError(f"the values are for different numbers of waves: {sorted(counts)}")
    return max(counts, default=1)


def _enter_function(waves: Waves, dispatch: Dispatch, stack_pointer: int) -> None:
    """What a kernel would have set up before the call."""
    chip, batch, registers = dispatch.chip, waves.batch, waves.registers
    hidden = dispatch.add_constants("the hidden arguments", hidden_block(dispatch.hidden_arguments(0)))
    packet = dispatch.add_packet(batch.lds.size, batch.scratch.size, 0, hidden)
    group_ids = dispatch.group_ids(0, batch)
    pointers = [word for pointer in (packet, dispatch.queue, hidden, 0) for word in pointer_words(pointer)]
    registers.update(enumerate([*pointers, *group_ids], _FIRST_IMPLICIT_SGPR))
    registers.update(enumerate(pointer_words(_CALLER), RETURN_ADDRESS))
    registers[_ITEM_IDS] = pack_item_ids(dispatch.item_ids(batch))
    registers[STACK_POINTER] = uniform(stack_pointer * (1 if chip.has_architected_flat_scratch else chip.wave_size))
    if chip.has_architected_sgprs:
        set_architected_sgprs(waves, group_ids, uniform(0))
    if not chip.has_architected_flat_scratch:
        waves.write_pair(FLAT_SCRATCH, flat_scratch_value(waves, chip))
    if not chip.has_architected_flat_scratch:
        resource = [uniform(scratch_resource(0, chip) >> 32 * word) for word in range(4)]
        low, high = split(waves.scratch_addresses().astype(U64))
        registers.update(enumerate([low, high | resource[1], *resource[2:]], SCRATCH_RESOURCE))
    if chip.lds_needs_m0:
        registers[M0] = uniform(batch.lds.size)


class _EntryState:
    def __init__(self, waves: Waves, result_vgprs: int) -> None:
        self.results = range(FIRST_VGPR, FIRST_VGPR + result_vgprs)
        self.registers = Registers(waves.lanes)
        self.registers.update(waves.registers)
        self.inactive = ~waves.active
        self.mode_bits = waves.mode_bits

    def check_preserved(self, name: str, chip: Chip, waves: Waves, modes: Array, graphics: bool) -> None:
        always = (STACK_POINTER, EXEC, EXEC + waves.lanes // 64)
        for register, value in waves.registers.items():
            wholly = (is_preserved(register, chip, graphics) and register not in self.results) or register in always
            if not wholly and register < FIRST_VGPR:
                continue
            changed = (value != self.registers[register]) & (wholly or self.inactive)
            if changed.any():
                wave, lane = np.argwhere(changed)[0]
                what = register_name(register) + ("" if wholly else " in an inactive lane")
                raise KernelFault(f"{name} returns without restoring {what}, in wave {wave}, lane {lane}")
        if (modes != self.mode_bits).any():
            raise KernelFault(f"{name} returns without restoring the MODE register")
