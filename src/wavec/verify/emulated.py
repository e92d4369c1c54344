"""Gives a trial's inputs to a code object on the emulator, as a runtime or a caller would."""

from typing import Any

import numpy as np

from wavec import emulator
from wavec.backend.abi.convention import argument_sgprs
from wavec.emulator.launch import DEFAULT_STACK_SIZE
from wavec.ir import types
from wavec.ir.module import Function
from wavec.ir.types import Type
from wavec.ir.values import Attributes
from wavec.isa.chips import Chip
from wavec.target import Target
from wavec.verify.compare import Observed
from wavec.verify.interpreter.data import Array, Data, Unsupported, filled, leaves, parts_of, recut, signed, wrapped
from wavec.verify.interpreter.formats import SINGLE, format_of, travels_as_single
from wavec.verify.interpreter.machine import DYNAMIC_LDS_SIZE
from wavec.verify.trial import LOCAL_ARGUMENT_SIZE, Trial, packed

_ARGUMENT_VGPRS, _RESULT_VGPRS, _GRAPHICS_RESULT_VGPRS = 31, 32, 136
_JUNK = 0xA5C3_96E7
_INSTRUCTIONS_PER_STEP = 400  # no operation of the IR takes more, but for wide divisions and block moves
_PIXEL_INPUTS = 16


def run_on_emulator(code: bytes, trial: Trial, number: int) -> Observed:
    if trial.function.is_kernel and trial.launch.group_waves > 1:
        # Waves that run apart show an access that crossed a barrier.
        return launch_on_emulator(code, trial, lockstep=number % 2 == 0)[1]
    return launch_on_emulator(code, trial)[1]


def launch_on_emulator(code: bytes, trial: Trial, **options: bool) -> tuple[emulator.Counts, Observed]:
    _require_callable(trial.function, trial.options.chip)
    memory = trial.replayed().memory
    settings = {
        "memory": memory,
        "max_steps": (trial.steps * _INSTRUCTIONS_PER_STEP + 100_000) * trial.launch.waves,
        "stack_size": DEFAULT_STACK_SIZE + trial.machine.alloca_bytes,
        "wave_size": trial.launch.wave_size,
        **options,
    }
    observed = Observed(memory, {})
    counts = _launch(code, trial, settings) if trial.function.is_kernel else _Call(trial).run(code, settings, observed)
    observed.variables = {name: np.frombuffer(content, np.uint8) for name, content in counts.variables.items()}
    return counts, observed


def _launch(code: bytes, trial: Trial, settings: dict[str, Any]) -> emulator.Counts:
    values: list[object] = []
    for index, (argument, held) in enumerate(zip(trial.function.arguments, trial.arguments, strict=True)):
        if index in trial.given.pointees:
            values.append(trial.given.pointees[index][0].tobytes())
        elif argument.type.space == types.LOCAL:
            values.append(emulator.LocalMemory(LOCAL_ARGUMENT_SIZE))
        elif argument.type.kind == types.POINTER and argument.type.bits <= 64:
            values.append(packed(argument.type, held)[0].view(f"<u{argument.type.size}")[0])
        else:
            values.append(packed(argument.type, held)[0].tobytes())
    dynamic_lds = DYNAMIC_LDS_SIZE if trial.machine.dynamic_lds else 0
    launch = trial.launch
    return emulator.run(
        code, trial.function.name, launch.grid, launch.block, values, dynamic_lds=dynamic_lds, **settings
    )


def _is_packed(type: Type, chip: Chip) -> bool:
    return type.scalar.bits == 16 and type.kind == types.VECTOR and chip.generation >= 8


def _word_count(type: Type, chip: Chip) -> int:
    return type.words if _is_packed(type, chip) else type.count * type.scalar.words


def _to_words(data: Data, type: Type, attributes: Attributes, chip: Chip) -> Array:
    """The bits that the convention leaves open hold junk."""
    width, count = type.scalar.bits, _word_count(type, chip)
    if _is_packed(type, chip):
        return recut(data, 16, 32, count).bits
    if travels_as_single(type, chip):
        return SINGLE.encode(format_of(type).decode(data.bits))
    if type.space == types.BUFFER_POINTER:  # the resource goes first
        return np.roll(recut(data, width, 32, count).bits, -1, axis=0)
    padded = 32 * type.scalar.words
    if attributes.has("signext"):
        bits = wrapped(signed(data.bits, width), padded)
    else:
        bits = wrapped(data.bits, padded) | (0 if attributes.has("zeroext") else _JUNK % (1 << padded - width) << width)
    return recut(Data(bits), padded, 32, count).bits


def _from_words(words: Array, type: Type, chip: Chip) -> Data:
    if _is_packed(type, chip):
        return recut(Data(words), 32, 16, type.count)
    if travels_as_single(type, chip):
        return Data(format_of(type).encode(SINGLE.decode(words)))
    if type.space == types.BUFFER_POINTER:
        words = np.roll(words, 1, axis=0)
    return Data(wrapped(recut(Data(words), 32, 32 * type.scalar.words, type.count).bits, type.scalar.bits))


def _unused_pixel_inputs(function: Function) -> tuple[set[int], int]:
    """A pixel shader gets only the inputs that it uses. Returns the others, and the first VGPR of the rest."""
    used = {arg for block in function.blocks for value in block.phis + block.values for arg in value.args}
    inputs = [index for index, attributes in enumerate(function.params) if not attributes.has("inreg")][:_PIXEL_INPUTS]
    enabled = int(function.attributes.get("InitialPSInputAddr", "0"), 0)
    enabled |= sum(1 << bit for bit, index in enumerate(inputs) if function.arguments[index] in used)
    forces_interpolant = not enabled & 0x7F or (not enabled & 0xF and enabled >> 11 & 1)
    return {index for bit, index in enumerate(inputs) if not enabled >> bit & 1}, 2 if forces_interpolant else 0


class _Call:
    def __init__(self, trial: Trial) -> None:
        self.trial = trial
        self.function = trial.function
        self.chip = trial.options.chip
        self.target = Target(trial.function, trial.options)
        self.shape = (trial.launch.waves, trial.launch.wave_size)
        self.vectors: list[Array] = []
        self.scalars: list[Array] = []
        self.stack: list[Array] = []
        self.frame = np.zeros((trial.launch.lanes, 16), np.uint8)
        self.spans: dict[int, slice] = {}

    def run(self, code: bytes, settings: dict[str, Any], observed: Observed) -> emulator.Counts:
        skipped, first = _unused_pixel_inputs(self.function) if self.function.convention == "amdgpu_ps" else (set(), 0)
        self.vectors += [np.full(self.shape, _JUNK)] * first
        for index in range(len(self.function.arguments)):
            if index not in skipped:
                self._pass(index)
        mode, launch = self.target.mode, self.trial.launch
        returned = emulator.call(
            code,
            self.function.name,
            self.vectors,
            self.scalars,
            self.stack,
            exec_mask=sum(1 << int(lane) for lane in np.flatnonzero(launch.by_wave(launch.exists)[0])),
            shader=self.target.is_shader,
            graphics=self.function.convention == "amdgpu_gfx",
            result_vgprs=_result_words(self.function, self.chip),
            frame=self.frame.reshape(*self.shape, -1),
            lds=1 << 15,
            mode=mode.f32_denormals << 4 | mode.f16_f64_denormals << 6 | mode.dx10_clamp << 8 | mode.ieee << 9,
            **settings,
        )
        with np.errstate(all="ignore"):
            observed.result = self._result(returned)
        observed.pointees = {index: returned.frame.reshape(launch.lanes, -1)[:, at] for index, at in self.spans.items()}
        return returned.counts

    def _pass(self, index: int) -> None:
        type, attributes = self.function.arguments[index].type, self.function.params[index]
        held, lanes = self.trial.arguments[index], self.trial.launch.lanes
        content = self.trial.given.pointees.get(index)
        graphics = self.function.convention == "amdgpu_gfx"
        if content is not None and attributes.has("byval"):
            self.stack += [
                self.stack[-1] for _ in range(-len(self.stack) % max(1, int(attributes.get("align", "4")) // 4))
            ]
            self.stack += [word.reshape(self.shape) for word in _padded(content, 4).view(np.uint32).T]
            return
        if content is not None:
            self.spans[index] = slice(self.frame.shape[1], self.frame.shape[1] + content.shape[1])
            held = filled(type, self.frame.shape[1], lanes)
            self.frame = _padded(np.concatenate([self.frame, content], axis=1), 16)
        elif type.space == types.LOCAL:
            held = filled(type, LOCAL_ARGUMENT_SIZE * (1 + index % 3), lanes)
        for (_, leaf), part in zip(leaves(type), parts_of(held), strict=True):
            for word in _to_words(part, leaf, attributes, self.chip):
                is_scalar = attributes.has("inreg")
                if graphics and type is types.I1:
                    self.stack.append(word.reshape(self.shape))
                elif is_scalar and (
                    self.target.is_shader or len(self.scalars) < len(argument_sgprs(self.chip, graphics))
                ):
                    self.scalars.append(word.reshape(self.shape)[:, 0])
                else:
                    room = _ARGUMENT_VGPRS if not graphics else 0 if is_scalar else _ARGUMENT_VGPRS + 1
                    fits = self.target.is_shader or len(self.vectors) < room
                    (self.vectors if fits else self.stack).append(word.reshape(self.shape))

    def _result(self, returned: emulator.Returned) -> list[Data]:
        launch, parts, vgpr, sgpr = self.trial.launch, [], 0, 0
        for _, type in leaves(self.function.result):
            count = _word_count(type, self.chip)
            unseen = None
            if self.target.is_shader and type.scalar not in (types.F16, types.F32):
                words = [returned.sgpr(sgpr + word)[launch.wave] for word in range(count)]
                unseen = (launch.index != launch.first_active(launch.exists))[None]
                sgpr += count
            else:
                words = [returned.vgpr(vgpr + word).ravel() for word in range(count)]
                vgpr += count
            parts.append(_from_words(np.array(words, np.uint64), type, self.chip).poisoned(unseen))
        return parts


def _padded(content: Array, multiple: int) -> Array:
    return np.pad(content, ((0, 0), (0, -content.shape[1] % multiple)))


def _result_words(function: Function, chip: Chip) -> int:
    return sum(_word_count(type, chip) for _, type in leaves(function.result))


def _require_callable(function: Function, chip: Chip) -> None:
    if function.convention in ("ccc", "fastcc", "coldcc", "amdgpu_gfx"):
        room = _GRAPHICS_RESULT_VGPRS if function.convention == "amdgpu_gfx" else _RESULT_VGPRS
        if _result_words(function, chip) > room:
            raise Unsupported("a result that is returned in memory")
    elif function.convention.startswith("amdgpu_cs_chain"):
        raise Unsupported(f"the convention {function.convention}")
