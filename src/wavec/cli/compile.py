"""`wavec compile`, also known as `wavec-llc`."""

import gc
import os
from time import perf_counter

from wavec.api import Compilation, declared_processor, finish
from wavec.bitcode import as_text
from wavec.cli.console import default_output, display_name, read_input, report, show_progress, write_output
from wavec.cli.llc_flags import CODE_FLAGS, REPORT_FLAGS, describe_flags, parse_flags
from wavec.cli.main import describe_version
from wavec.errors import CompileError, Error, UsageError
from wavec.ir.module import Module
from wavec.isa.chips import Chip, find_chip
from wavec.isa.processors import processor_names
from wavec.mir.function import MachineModule
from wavec.options import Options
from wavec.pipeline import compile_module, run_machine_pass
from wavec.program import Program
from wavec.quoting import to_bytes
from wavec.reader.file_kinds import MACHINE_IR, refuse_other_kind

_SUFFIXES = {"asm": ".s", "obj": ".o", "hsaco": ".hsaco", "null": ""}


def main(arguments: list[str]) -> int:
    flags, inputs = parse_flags(arguments)
    if "help" in flags:
        print(describe_flags())
    elif "version" in flags:
        print(describe_version())
    elif flags.get("mcpu") == "help":
        print("\n".join(processor_names()))
    elif len(inputs) > 1:
        return _compile_files(inputs, flags)
    else:
        path = inputs[0] if inputs else "-"
        compile_file(path, flags.get("o") or default_output(path, _suffix(flags)), flags)
    return 0


def compile_file(path: str, output: str, flags: dict[str, str]) -> None:
    options = make_options(flags)  # before reading, so that wrong usage does not wait for standard input
    text, name, target = read_source(path, flags)
    options.chip = find_chip(target["mcpu"], flags.get("mattr", ""))
    is_machine_ir = flags.get("x", "mir" if path.endswith(".mir") or "run-pass" in flags else "ir") == "mir"
    program = None
    try:
        with Compilation(text, options, name):
            module = _run_passes(text, options, flags) if is_machine_ir else compile_module(text, options)
            if isinstance(module, Module) or _stops_early(flags):
                content = to_bytes(_print_code(module))
            else:
                program = finish(module, options)
                content = _render(program, flags.get("filetype", "asm"), options)
    finally:
        if any(flag in flags for flag in REPORT_FLAGS):
            from wavec.cli.reports import print_reports

            print_reports(text, name, options, program, flags)
    if flags.get("filetype") != "null":
        write_output(output, content)


def read_source(path: str, flags: dict[str, str]) -> tuple[bytes, str, dict[str, str]]:
    """The text to compile, what messages should call it, and the flags with the text's own chip as the default."""
    libraries = [read_input(library) for library in flags.get("link", "").split(",") if library]
    text, name = as_text(read_input(path), libraries, display_name(path))
    return text, name, flags | {"mcpu": flags.get("mcpu") or declared_processor(text)}


def make_options(flags: dict[str, str]) -> Options:
    options = Options(find_chip(flags.get("mcpu", ""), flags.get("mattr", "") if "mcpu" in flags else ""))
    options.triple = flags.get("mtriple", "")
    options.opt_level = int(flags.get("O", 2))
    options.code_object_version = int(flags.get("amdhsa-code-object-version", 0))
    options.denormal_fp_math = flags.get("denormal-fp-math", "")
    options.denormal_fp_math_f32 = flags.get("denormal-fp-math-f32", "")
    options.fp_contract = flags.get("fp-contract", "on")
    options.verify = "verify-machineinstrs" in flags
    options.stop_after = flags.get("stop-after", "")
    options.printed = [] if "print-after-all" in flags else None
    options.remarks = [] if "remarks" in flags else None
    options.seconds = {} if "time-passes" in flags else None
    return options


def _stops_early(flags: dict[str, str]) -> bool:
    return "stop-after" in flags or "run-pass" in flags


def _suffix(flags: dict[str, str]) -> str:
    return ".mir" if _stops_early(flags) else _SUFFIXES[flags.get("filetype", "asm")]


def _run_passes(text: bytes, options: Options, flags: dict[str, str]) -> MachineModule:
    from wavec.mir.acceptance import check_machine_module
    from wavec.mir.parser import parse_machine_module

    options.running_pass = "read"
    try:
        module = parse_machine_module(text, options.chip if "mcpu" in flags else None)
    except CompileError:
        refuse_other_kind(text, 0, MACHINE_IR)
        raise
    _refuse_overruled_flags(flags, options.chip, module.chip)
    check_machine_module(module, is_final=not _stops_early(flags))
    options.chip = module.chip
    for name in filter(None, flags.get("run-pass", "").split(",")):
        options.running_pass = name
        run_machine_pass(name, module, options)
    return module


def _refuse_overruled_flags(flags: dict[str, str], asked: Chip, own: Chip) -> None:
    """Machine IR has settled the target and the float modes."""
    if ("mcpu" in flags and asked.name != own.name) or ("mattr" in flags and asked.switches != own.switches):
        raise UsageError(f"the flags contradict the file's line 'chip {own.name}'")
    for name in (*CODE_FLAGS, "stop-after"):
        if name in flags and name not in ("mcpu", "mattr", "O"):
            raise UsageError(f"-{name} is for LLVM IR, and this input is machine IR")


def _print_code(module: Module | MachineModule) -> str:
    from wavec.ir.printer import print_module
    from wavec.mir.printer import print_machine_module

    return print_module(module) if isinstance(module, Module) else print_machine_module(module)


def _render(program: Program, filetype: str, options: Options) -> bytes:
    options.running_pass = "write"
    start = perf_counter()
    if filetype == "asm":
        content = to_bytes(program.assembly())
    else:
        content = program.code_object() if filetype == "hsaco" else program.object()
    if options.seconds is not None:
        options.seconds["write"] = perf_counter() - start
    return content


def _compile_files(inputs: list[str], flags: dict[str, str]) -> int:
    from wavec.batch import map_jobs

    make_options(flags)
    outputs = [default_output(path, _suffix(flags)) for path in inputs]
    if "o" in flags:
        if not os.path.isdir(flags["o"]):
            raise UsageError("with several inputs, -o must name a folder that exists")
        outputs = [os.path.join(flags["o"], os.path.basename(output)) for output in outputs]
    if "-" in inputs or len({os.path.realpath(output) for output in outputs}) < len(outputs):
        raise UsageError("each of several inputs must be a file with an output name of its own")
    gc.enable()  # one file's garbage must not pile up on the last one's
    work = [(path, output, flags) for path, output in zip(inputs, outputs)]
    status = 0
    for done, error in enumerate(map_jobs(_try_file, work, None, int(flags.get("j", 1))), 1):
        if error is not None:
            status = max(status, report(error))
        show_progress(done, len(work))
    return status


def _try_file(path: str, output: str, flags: dict[str, str]) -> Error | None:
    try:
        compile_file(path, output, flags)
    except Error as error:
        return error
    return None
