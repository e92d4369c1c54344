"""What a function is compiled for: the chip, and the float mode that it runs in."""

from __future__ import annotations

from typing import Final, final

from wavec.errors import CompileError
from wavec.ir.module import Function
from wavec.ir.types import F32, Type
from wavec.mir.interface import FloatMode
from wavec.options import Options

SHADER_CONVENTIONS: Final = ("amdgpu_ps", "amdgpu_vs", "amdgpu_gs", "amdgpu_cs", "amdgpu_hs", "amdgpu_ls", "amdgpu_es")
_FLUSHING: Final = ("preserve-sign", "positive-zero")


@final
class Target:
    def __init__(self, function: Function, options: Options) -> None:
        self.chip = options.chip
        self.options = options
        self.is_shader = function.convention in SHADER_CONVENTIONS
        self.mode = _float_mode(function, options, self.is_shader)
        self.required_size = [int(size) for size in function.metadata.get("reqd_work_group_size", [])]
        sizes = numbers_in(function, "amdgpu-flat-work-group-size")
        self.max_workgroup_size = min(sizes[1], 1024) if len(sizes) == 2 and 0 < sizes[0] <= sizes[1] else 1024
        if len(self.required_size) == 3:
            self.max_workgroup_size = self.required_size[0] * self.required_size[1] * self.required_size[2]

    def denormals(self, type: Type) -> int:
        return self.mode.f32_denormals if type.scalar is F32 else self.mode.f16_f64_denormals

    def max_workitem_id(self, dimension: int) -> int:
        return (self.required_size[dimension] if len(self.required_size) == 3 else self.max_workgroup_size) - 1


def numbers_in(function: Function, attribute: str) -> list[int]:
    """The numbers of an attribute such as "1,256"; none if it is missing."""
    text = function.attributes.get(attribute)
    parts = [part.strip() for part in text.split(",")] if text else []
    if not all(part.isdecimal() for part in parts):
        raise CompileError(f'"{attribute}" takes numbers, not "{text}"', function.position)
    return [int(part) for part in parts]


def _float_mode(function: Function, options: Options, is_shader: bool) -> FloatMode:
    attributes = function.attributes
    general = attributes.get("denormal-fp-math", options.denormal_fp_math)
    mode = FloatMode()
    mode.f16_f64_denormals = _kept_denormals(general)
    mode.f32_denormals = _kept_denormals(
        attributes.get("denormal-fp-math-f32", options.denormal_fp_math_f32) or general
    )
    if options.chip.has_ieee_mode:
        mode.ieee = attributes.get("amdgpu-ieee", "false" if is_shader else "true") == "true"
        mode.dx10_clamp = attributes.get("amdgpu-dx10-clamp", "true") == "true"
    return mode


def _kept_denormals(setting: str) -> int:
    results, _, inputs = setting.partition(",")
    return (0 if results in _FLUSHING else 2) | (0 if (inputs or results) in _FLUSHING else 1)
