"""Launch a kernel."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Integral
from typing import TextIO

from wavec.emulator.arguments import Arguments, Buffers
from wavec.emulator.arrays import Array, round_up
from wavec.emulator.dispatch import Dispatch, KernelInputs, Shape
from wavec.emulator.executable import CodeObjects, load
from wavec.emulator.kernels import Kernel, find_kernel
from wavec.emulator.progress import Progress
from wavec.emulator.scheduler import DEFAULT_MAX_STEPS, Execution, Scheduler
from wavec.emulator.timing.profile import Profile, Recorder
from wavec.emulator.waves import Batch
from wavec.errors import LaunchError

DEFAULT_STACK_SIZE = 16384
# A batch is large enough to hide Python's cost for each instruction, and small enough to stay in the cache.
_BATCH_LANES = 1 << 16
_BATCH_BYTES = 1 << 26


@dataclass(frozen=True)
class Counts:
    wave_instructions: int
    lane_instructions: int  # each wave's instructions times its work-items, active or not
    waves: int
    opcodes: dict[str, int] = field(repr=False)  # wave instructions by mnemonic
    variables: dict[str, bytes] = field(repr=False)  # the code object's writable variables after the run
    profile: Profile | None = field(default=None, repr=False)


def count(execution: Execution, dispatch: Dispatch) -> Counts:
    opcodes: Counter[str] = Counter()
    for block, visits in execution.visits.items():
        for instruction in block.instructions:
            opcodes[instruction.opcode.mnemonic] += visits
    variables = execution.code.executable.variables(dispatch.memory)
    waves = dispatch.groups * dispatch.waves_per_group
    return Counts(opcodes.total(), execution.lane_instructions, waves, dict(opcodes), variables)


def trace_stream(trace: bool | TextIO | None) -> TextIO | None:
    return sys.stdout if trace is True else trace or None


def run(
    objects: CodeObjects,
    name: str,
    grid: Shape = 1,
    block: Shape = 1,
    args: Sequence[object] = (),
    *,
    dynamic_lds: int = 0,
    stack_size: int = DEFAULT_STACK_SIZE,
    memory: Mapping[int, Array] | None = None,
    max_steps: int = DEFAULT_MAX_STEPS,
    strict: bool = True,
    lockstep: bool = True,
    trace: bool | TextIO | None = None,
    profile: bool = False,
    mcpu: str | None = None,
    wave_size: int = 0,
) -> Counts:
    """Run `grid` workgroups of `block` work-items. Arrays in `args` are updated in place.

    Raises LaunchError if the launch cannot be run or judged, and KernelFault if the kernel is wrong.
    """
    if not isinstance(args, list | tuple):
        raise LaunchError(f"args must be a list, not {type(args).__name__}")
    if not isinstance(name, str):
        raise LaunchError(f"the kernel's name must be a str, not {type(name).__name__}")
    if not all(isinstance(size, Integral) and size >= 0 for size in (dynamic_lds, stack_size)):
        raise LaunchError("dynamic_lds and stack_size are numbers of bytes, and cannot be negative")
    executable = load(objects, mcpu)
    kernel = find_kernel(executable, name, strict, wave_size)
    dispatch = Dispatch(kernel.chip, executable.new_memory(), grid, block)
    buffers = Buffers(dispatch.memory, memory)
    arguments = Arguments(kernel, args, buffers)
    lds_size = arguments.lds_size + dynamic_lds
    scratch_size = kernel.settings["private_segment_fixed_size"]
    scratch_size += stack_size if kernel.settings.get("uses_dynamic_stack") else 0
    if kernel.chip.has_architected_flat_scratch and not kernel.settings["enable_private_segment"]:
        scratch_size = 0
    _check_fit(kernel, dispatch, lds_size, scratch_size)
    hidden = dispatch.hidden_arguments(lds_size - kernel.settings["group_segment_fixed_size"])
    segment = arguments.finish(hidden, [*dispatch.grid, *dispatch.work_items, *dispatch.block])
    inputs = KernelInputs(kernel, dispatch, segment, lds_size, round_up(scratch_size, 16))
    execution = Execution(kernel.code, strict, max_steps, trace_stream(trace), lockstep)
    if profile:
        execution.recorder = Recorder(kernel.code, dispatch.groups * dispatch.waves_per_group, dispatch.waves_per_group)
    _run_batches(execution, inputs, lds_size, round_up(scratch_size, 4))
    buffers.copy_back()
    counts = count(execution, dispatch)
    if execution.recorder:
        return replace(counts, profile=execution.recorder.profile(kernel.occupancy(lds_size, dispatch.group_size)))
    return counts


def _check_fit(kernel: Kernel, dispatch: Dispatch, lds_size: int, scratch_size: int) -> None:
    chip, subject = kernel.chip, f"kernel '{kernel.name}'"
    limit = kernel.metadata.get(".max_flat_workgroup_size", chip.max_workgroup_size)
    if dispatch.group_size > limit:
        raise LaunchError(f"{subject} was compiled for blocks of at most {limit} work-items, not {dispatch.group_size}")
    required = tuple(kernel.metadata.get(".reqd_workgroup_size", dispatch.block))
    if required != dispatch.block:
        raise LaunchError(f"{subject} requires the block {required}, not {dispatch.block}")
    if lds_size > chip.lds_size:
        raise LaunchError(
            f"{subject} needs {lds_size} bytes of LDS, but a workgroup of {chip.name} has {chip.lds_size}"
        )
    scratch_limit = (1 << 26 if chip.generation >= 12 else 1 << 23) // chip.wave_size
    if scratch_size > scratch_limit:
        raise LaunchError(
            f"{subject} needs {scratch_size} bytes of scratch, but a lane of {chip.name} has {scratch_limit}"
        )
    registers = kernel.vector_registers
    if dispatch.waves_per_group > (resident := chip.waves_for_vgprs(registers) * chip.simds):
        needed = f"a block of {dispatch.waves_per_group} waves"
        raise LaunchError(f"{subject} takes {registers} VGPRs, so {resident} waves fit at once, not {needed}")


def _run_batches(execution: Execution, inputs: KernelInputs, lds_size: int, scratch_size: int) -> None:
    dispatch, lanes = inputs.dispatch, inputs.chip.wave_size
    group_lanes = dispatch.waves_per_group * lanes
    fitting = min(_BATCH_LANES // group_lanes, _BATCH_BYTES // (1 + lds_size + scratch_size * group_lanes))
    stride = 1 if execution.trace else max(1, fitting)
    progress = Progress(inputs.kernel.name, dispatch.groups)
    if not execution.trace:
        execution.on_progress = progress.report
    try:
        for progress.done in range(0, dispatch.groups, stride):
            execution.on_progress()
            if execution.recorder:
                execution.recorder.first_wave = progress.done * dispatch.waves_per_group
            groups = min(stride, dispatch.groups - progress.done)
            batch = Batch(dispatch.memory, groups, dispatch.waves_per_group, lanes, lds_size, scratch_size)
            waves = inputs.start(progress.done, batch)
            Scheduler(execution, waves, inputs.kernel.entry, partial(dispatch.name_wave, progress.done)).run()
    finally:
        progress.clear()
