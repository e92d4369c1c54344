"""What a function is compiled for: the chip, and the float mode that it runs in."""

from wavec.errors import CompileError, UsageError
from wavec.ir.module import Function
from wavec.ir.types import F32, Type
from wavec.isa.chips import ANY, Chip, find_chip
from wavec.mir.interface import FloatMode
from wavec.native import Final, final
from wavec.options import Options

SHADER_CONVENTIONS: Final = ("amdgpu_ps", "amdgpu_vs", "amdgpu_gs", "amdgpu_cs", "amdgpu_hs", "amdgpu_ls", "amdgpu_es")
DENORMAL_MODES: Final = ("ieee", "preserve-sign", "positive-zero", "dynamic")
INHERITED: Final = 4  # in `Target.denormals`: the caller's mode applies, and may flush what the other bits keep
_FLUSHING: Final = ("preserve-sign", "positive-zero")


@final
class Target:
    def __init__(self, function: Function, options: Options) -> None:
        self.chip = _chip_for(function, options.chip)
        self.options = options
        self.is_shader = function.convention in SHADER_CONVENTIONS
        general, single = _denormal_settings(function, options)
        self.mode = _float_mode(function, options, self.is_shader)
        self.mode.f16_f64_denormals, self.mode.f32_denormals = _kept_denormals(general), _kept_denormals(single)
        is_called = not (self.is_shader or function.is_kernel)
        self.f32_inherited = INHERITED if is_called and "dynamic" in single else 0
        self.f16_f64_inherited = INHERITED if is_called and "dynamic" in general else 0
        self.required_size = numbers_of(function, function.metadata.get("reqd_work_group_size", []))
        sizes = numbers_in(function, "amdgpu-flat-work-group-size")
        self.max_workgroup_size = min(sizes[1], 1024) if len(sizes) == 2 and 0 < sizes[0] <= sizes[1] else 1024
        if len(self.required_size) == 3:
            self.max_workgroup_size = min(1024, self.required_size[0] * self.required_size[1] * self.required_size[2])

    def denormals(self, type: Type) -> int:
        if type.scalar is F32:
            return self.mode.f32_denormals | self.f32_inherited
        return self.mode.f16_f64_denormals | self.f16_f64_inherited

    def max_workitem_id(self, dimension: int) -> int:
        return (self.required_size[dimension] if len(self.required_size) == 3 else self.max_workgroup_size) - 1


def numbers_in(function: Function, attribute: str) -> list[int]:
    """The numbers of an attribute such as "1,256"; none if it is missing."""
    text = function.attributes.get(attribute)
    return numbers_of(function, text.split(","), f'"{attribute}"') if text else []


def numbers_of(function: Function, texts: list[str], what: str = "this function's metadata") -> list[int]:
    try:
        numbers = [int(text, 16 if "0x" in text else 10) for text in texts]
    except ValueError:
        numbers = [-1]
    if numbers and min(numbers) < 0:
        raise CompileError(f'{what} takes numbers, not "{",".join(texts)}"', function.position)
    return numbers


def _chip_for(function: Function, chip: Chip) -> Chip:
    """The module's chip with the function's own features, which win."""
    processor, features = function.attributes.get("target-cpu"), function.attributes.get("target-features")
    try:
        if processor not in ("", "generic", chip.name) and find_chip(processor).name != chip.name:
            raise UsageError(f'its "target-cpu" is {processor}, but it is compiled for {chip.name}')
        if not features:
            return chip
        own = find_chip(chip.name, features)
        for name, ours, theirs in (
            ("xnack", chip.xnack_setting, own.xnack_setting),
            ("sramecc", chip.sramecc_setting, own.sramecc_setting),
        ):
            if ANY not in (ours, theirs) and ours != theirs:
                raise UsageError(f"its {name} setting contradicts that of {chip.target_id}")
        # A code object has one target id, so those two settings stay the module's.
        switches = {name: on for name, on in own.switches.items() if name not in ("xnack", "sramecc")}
        sets_wave_size = switches.get("wavefrontsize32", False) or switches.get("wavefrontsize64", False)
        for name, on in chip.switches.items():
            if not (sets_wave_size and name.startswith("wavefrontsize")):
                switches.setdefault(name, on)
        return find_chip(chip.name, ",".join([("+" if on else "-") + name for name, on in switches.items()]))
    except UsageError as error:
        raise CompileError(f"@{function.name} cannot be compiled: {error}", function.position) from None


def _denormal_settings(function: Function, options: Options) -> tuple[str, str]:
    """That of half and double, and that of float. As in LLVM, an unknown mode keeps denormals."""
    attributes = function.attributes
    general = attributes.get("denormal-fp-math", options.denormal_fp_math)
    return general, attributes.get("denormal-fp-math-f32", options.denormal_fp_math_f32) or general


def _float_mode(function: Function, options: Options, is_shader: bool) -> FloatMode:
    attributes, mode = function.attributes, FloatMode()
    if options.chip.has_ieee_mode:
        mode.ieee = attributes.get("amdgpu-ieee", "false" if is_shader else "true") == "true"
        mode.dx10_clamp = attributes.get("amdgpu-dx10-clamp", "true") == "true"
    return mode


def is_denormal_mode(setting: str) -> bool:
    """One mode, or one for results and one for inputs. An empty one is the default."""
    return all(part in DENORMAL_MODES or not part for part in setting.split(",", 1))


def _kept_denormals(setting: str) -> int:
    results, _, inputs = setting.partition(",")
    return (0 if results in _FLUSHING else 2) | (0 if (inputs or results) in _FLUSHING else 1)
