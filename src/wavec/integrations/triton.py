"""wavec as the last two stages of Triton's AMD back end, and Triton kernels on the emulator."""

import hashlib
import operator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from triton import knobs
from triton.backends.compiler import GPUTarget

import wavec
from wavec.assembler.assemble import assemble
from wavec.emit.elf_reader import read_elf
from wavec.emit.linker import link
from wavec.isa.chips import find_chip
from wavec.quoting import to_bytes

if TYPE_CHECKING:
    from wavec.emulator.dispatch import Shape
    from wavec.emulator.launch import Counts

# numpy's names for Triton's types. The last ones are those of ml_dtypes.
_DTYPES = {
    **{
        f"{letter}{bits}": f"{name}{bits}" for letter, name in (("i", "int"), ("u", "uint")) for bits in (8, 16, 32, 64)
    },
    **{f"fp{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "i1": "bool",
    "u1": "bool",
    "bf16": "bfloat16",
    "fp8e4nv": "float8_e4m3fn",
    "fp8e5": "float8_e5m2",
    "fp8e4b8": "float8_e4m3fnuz",
    "fp8e5b16": "float8_e5m2fnuz",
}


def install() -> None:
    """From now on wavec makes the assembly and the code object of every kernel that Triton compiles for AMD."""
    earlier = knobs.runtime.add_stages_inspection_hook
    if not isinstance(earlier, _Hook):
        knobs.runtime.add_stages_inspection_hook = _Hook(earlier)


def target(mcpu: str) -> Any:
    """For `triton.compile(source, target=...)`, which then needs no GPU."""
    chip = find_chip(mcpu)
    return GPUTarget("hip", chip.name, chip.wave_size)


def run(compiled: Any, grid: Shape, *args: object, **options: Any) -> Counts:
    """`wavec.run` for what `triton.compile` returned. `args` are arrays and Python numbers, without the constexprs."""
    metadata = compiled.metadata
    types = {name: type for name, type in compiled.src.signature.items() if type != "constexpr"}
    if len(args) != len(types):
        raise wavec.LaunchError(f"kernel '{metadata.name}' takes ({', '.join(types)}), not {len(args)} arguments")
    if metadata.global_scratch_size or metadata.profile_scratch_size:
        raise wavec.LaunchError(f"kernel '{metadata.name}' needs Triton's scratch buffers; pass them to wavec.run")
    values = [_argument(name, type, value) for (name, type), value in zip(types.items(), args)]
    block = metadata.num_warps * metadata.warp_size
    code = compiled.asm["hsaco"]
    return wavec.run(code, metadata.name, grid, block, [*values, None, None], dynamic_lds=metadata.shared, **options)


def _argument(name: str, type: str, value: Any) -> object:
    import numpy as np

    dtype = _DTYPES.get(type.lstrip("*k")) if isinstance(type, str) else None
    if dtype is None:
        raise wavec.LaunchError(f"{name} has the type {type}; lay it out yourself and call wavec.run")
    if type.startswith("*"):
        if isinstance(value, np.ndarray) and value.dtype.name != dtype:
            raise wavec.LaunchError(f"{name} must be an array of {dtype}, not of {value.dtype.name}")
        return value
    try:
        return np.dtype(dtype).type(operator.index(value) if "int" in dtype else value)
    except (TypeError, ValueError, OverflowError) as error:
        raise wavec.LaunchError(f"{name} must be a number of type {dtype}: {error}") from None


class _Hook:
    """Triton calls it with no arguments for a cache key, and with a back end's stages to have them changed."""

    def __init__(self, earlier: Any) -> None:
        self.earlier = earlier

    def __call__(self, *arguments: Any) -> tuple[str, str] | None:
        if not arguments:
            key = _build_key() + (self.earlier()[0] if self.earlier else "")
            return key, hashlib.sha256(key.encode()).hexdigest()
        backend, stages, options = arguments[:3]
        if backend.target.backend == "hip":
            last_stages = _LastStages(options)
            stages.update(amdgcn=last_stages.assembly, hsaco=last_stages.code_object)
        if self.earlier:
            self.earlier(*arguments)
        return None


@cache
def _build_key() -> str:
    """Changes when wavec is reinstalled or edited, so that Triton's disk cache never answers for another wavec."""
    newest = max(path.stat().st_mtime_ns for path in Path(wavec.__file__).parent.rglob("*.py"))
    return f"wavec-{wavec.__version__}-{newest}"


class _LastStages:
    def __init__(self, options: Any) -> None:
        self.options = options
        self.features = "+cumode" if options.wgp_cu_mode == "cu" else ""
        self.program: wavec.Program | None = None

    def assembly(self, source: str, metadata: dict[str, Any]) -> str:
        contract = "fast" if self.options.enable_fp_fusion else "on"
        self.program = wavec.compile(
            source, self.options.arch, features=self.features, fp_contract=contract, file_name="<Triton's llir>"
        )
        metadata["name"] = self.program.kernels[0].name
        return self.program.assembly()

    def code_object(self, assembly: str, metadata: dict[str, Any]) -> bytes:
        if self.program is not None and assembly == self.program.assembly():
            return self.program.code_object()
        # Triton lets the user put assembly of their own in place of ours.
        return link(read_elf(assemble(to_bytes(assembly), self.options.arch, self.features, "")))
