"""The whole compiler as a list of passes."""

from wavec.backend.abi.linkage import Linkage
from wavec.backend.finish.dual_issue import pair_instructions
from wavec.backend.finish.hazards import fix_hazards
from wavec.backend.finish.hints import insert_hints
from wavec.backend.finish.waits import insert_waits
from wavec.backend.job import Job, add_source_lines, finish_module, start_module
from wavec.backend.peephole.fold_clamp import fold_clamp
from wavec.backend.peephole.fold_dpp import fold_dpp
from wavec.backend.pseudos.lower_pseudos import lower_pseudos
from wavec.backend.registers.allocate import allocate
from wavec.backend.scheduling.schedule import schedule
from wavec.backend.tidying.tidy import tidy
from wavec.errors import UsageError
from wavec.ir.module import Module
from wavec.mir.function import MachineFunction, MachineModule
from wavec.native import Callable, Final
from wavec.observer import Observer
from wavec.optimise.call_graph import callees_first
from wavec.optimise.passes import optimise_module
from wavec.options import Options
from wavec.reader import read_module
from wavec.reader.source_lines import SourceLines, has_source_lines

# `optimise` is the list in optimise/passes.py.
MODULE_PASSES: Final = ("read", "optimise")
IR_PASSES: Final[dict[str, Callable[[Job], None]]] = {
    "expand": Job.expand,
    "normalise": Job.normalise,
    "divergence": Job.find_divergence,
    "legalise": Job.legalise,
    "combine": Job.combine,
    "hoist-words": Job.hoist_words,
}
MACHINE_PASSES: Final[dict[str, Callable[[MachineFunction], None]]] = {
    "fold-clamp": fold_clamp,
    "fold-dpp": fold_dpp,
    "schedule": schedule,
    "allocate": allocate,
    "lower-pseudos": lower_pseudos,
    "tidy": tidy,
    "dual-issue": pair_instructions,
    "waits": insert_waits,
    "hazards": fix_hazards,
    "hints": insert_hints,
}
OPTIONAL_PASSES: Final = ("combine", "hoist-words", "fold-dpp", "schedule", "dual-issue", "hints")  # left out at -O0
PASS_NAMES: Final = [*MODULE_PASSES, *IR_PASSES, "select", *MACHINE_PASSES]


def compile_module(text: bytes, options: Options) -> MachineModule | Module:
    """IR text to final machine IR; with `options.stop_after`, to whichever IR that pass leaves."""
    last = options.stop_after or PASS_NAMES[-1]
    if last not in PASS_NAMES:
        raise UsageError(f"unknown pass '{last}'; the passes are {', '.join(PASS_NAMES)}")
    wanted = [
        name for name in PASS_NAMES[: PASS_NAMES.index(last) + 1] if options.opt_level or name not in OPTIONAL_PASSES
    ]
    observer = Observer(options)
    observer.before("read")
    module = read_module(text)
    output = start_module(module, options)
    observer.time("read")
    if "optimise" in wanted:
        optimise_module(module, options, observer.after_ir if observer.is_active else None)
    linkage = Linkage(module, output.code_object_version)
    for function in callees_first(module):
        _compile_function(Job(module, function, options, linkage), wanted, observer, output)
    finish_module(module, linkage, output)
    if has_source_lines(text):
        add_source_lines(output, SourceLines(text))
    if "select" not in wanted:
        return module
    return output


def _compile_function(job: Job, wanted: list[str], observer: Observer, output: MachineModule) -> None:
    for name in wanted[len(MODULE_PASSES) :]:
        observer.before(name)
        if name in IR_PASSES:
            IR_PASSES[name](job)
            observer.after_ir(name, job.function)
        elif name == "select":
            job.select()
            output.functions.append(job.output)
            observer.after_machine(name, job.output)
            job.function.discard_body()
        else:
            observer.run_machine_pass(name, MACHINE_PASSES[name], job.output)


def run_machine_pass(name: str, module: MachineModule, options: Options) -> None:
    if name not in MACHINE_PASSES:
        raise UsageError(f"'{name}' is no pass on machine IR; those are {', '.join(MACHINE_PASSES)}")
    observer = Observer(options)
    for function in module.functions:
        if PASS_NAMES.index(name) > PASS_NAMES.index("allocate") and not function.allocated:
            raise UsageError(f"'{name}' works on physical registers, so 'allocate' must run before it")
        observer.before(name)
        observer.run_machine_pass(name, MACHINE_PASSES[name], function)
