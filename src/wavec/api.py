"""`wavec.compile`: checks the request, runs the pipeline, and turns whatever goes wrong into one of our errors."""

from time import perf_counter

from wavec.bitcode import as_text
from wavec.collector import pause_collector, resume_collector
from wavec.emit.layout import Layout
from wavec.errors import CompileError, UsageError, internal_error
from wavec.isa.chips import find_chip
from wavec.mir.function import MachineModule
from wavec.options import Options, check_triple_flag
from wavec.pipeline import compile_module
from wavec.program import Program
from wavec.quoting import to_bytes, to_text
from wavec.target import DENORMAL_MODES, is_denormal_mode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import TracebackType


def compile(
    source: str | bytes,
    mcpu: str = "",
    opt_level: int = 2,
    *,
    triple: str = "",
    features: str = "",
    code_object_version: int = 0,
    denormal_fp_math: str = "",
    denormal_fp_math_f32: str = "",
    fp_contract: str = "on",
    libraries: Sequence[bytes] = (),
    verify: bool = False,
    file_name: str = "<input>",
) -> Program:
    """Compile LLVM IR. docs/api.md describes the options, which are llc's."""
    text, options, file_name = prepare(
        source,
        mcpu,
        features,
        libraries,
        file_name,
        opt_level=opt_level,
        triple=triple,
        code_object_version=code_object_version,
        denormal_fp_math=denormal_fp_math,
        denormal_fp_math_f32=denormal_fp_math_f32,
        fp_contract=fp_contract,
        verify=bool(verify),
    )
    return compile_text(text, options, file_name)


def prepare(
    source: str | bytes, mcpu: str, features: str, libraries: Sequence[bytes], file_name: str, **settings: object
) -> tuple[bytes, Options, str]:
    """A caller's arguments as the text, the options and the name for messages. `settings` are attributes of Options."""
    if not isinstance(source, (str, bytes)):
        raise UsageError(f"the source must be IR text as str or bytes, not {type(source).__name__}")
    if not isinstance(libraries, (list, tuple)) or not all(isinstance(library, bytes) for library in libraries):
        raise UsageError("libraries must be a list of the files' contents, as bytes")
    _check_type("mcpu", mcpu, str)
    _check_type("features", features, str)
    text, file_name = as_text(to_bytes(source) if isinstance(source, str) else source, libraries, file_name)
    options = Options(find_chip(mcpu or declared_processor(text), features))
    for name, setting in settings.items():
        _check_type(name, setting, type(getattr(options, name)))
        setattr(options, name, setting)
    return text, options, file_name


def _check_type(name: str, setting: object, wanted: type) -> None:
    if not isinstance(setting, wanted):
        raise UsageError(f"{name} must be of type {wanted.__name__}, not {type(setting).__name__}")


def compile_text(text: bytes, options: Options, file_name: str = "<input>") -> Program:
    """For callers that want what `options` collects: remarks, times and the code after each pass."""
    with Compilation(text, options, file_name):
        module = compile_module(text, options)
        assert isinstance(module, MachineModule)
        return finish(module, options)


def finish(module: MachineModule, options: Options) -> Program:
    options.running_pass = "encode"
    start = perf_counter()
    layout = Layout(module)
    for function in module.functions:
        function.discard_edges()
    if options.seconds is not None:
        options.seconds["encode"] = perf_counter() - start
    return Program(layout)


def declared_processor(text: bytes) -> str:
    """The first "target-cpu" attribute."""
    return to_text(text.partition(b'"target-cpu"="')[2].partition(b'"')[0])


def check_options(options: Options) -> None:
    if options.opt_level not in (0, 1, 2, 3):
        raise UsageError(f"the optimisation level is 0 to 3, not {options.opt_level!r}")
    check_triple_flag(options.triple)
    if options.code_object_version not in (0, 4, 5, 6):
        raise UsageError(f"the code object version is 4, 5 or 6, not {options.code_object_version}")
    if options.fp_contract not in ("fast", "on", "off"):
        raise UsageError(f"fp-contract is fast, on or off, not '{options.fp_contract}'")
    for mode in (options.denormal_fp_math, options.denormal_fp_math_f32):
        if not is_denormal_mode(mode):
            raise UsageError(f"a denormal mode is one of {', '.join(DENORMAL_MODES)}, not '{mode}'")


class Compilation:
    """A `with` block around passes. It pauses the garbage collector, locates errors and reports our own faults."""

    def __init__(self, text: bytes, options: Options, file_name: str) -> None:
        check_options(options)
        self.text = text
        self.options = options
        self.file_name = file_name
        self.paused_collector = False

    def __enter__(self) -> None:
        self.paused_collector = pause_collector()

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        resume_collector(self.paused_collector)
        if isinstance(error, CompileError):
            error.locate(self.file_name, self.text)
        elif isinstance(error, Exception) and not isinstance(error, (UsageError, MemoryError)):
            command = f"wavec reduce FILE -mcpu={self.options.chip.target_id}"
            advice = f". `{command}`, with your other flags, shrinks the input to a small one that still fails."
            raise internal_error(error, f"pass '{self.options.running_pass}'", advice) from error
