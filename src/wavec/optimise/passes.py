"""The optimiser as a list of passes."""

from wavec.ir.dead import remove_dead_values
from wavec.ir.module import Function, Module
from wavec.native import Callable, Final, final
from wavec.optimise.accesses import AccessFinder
from wavec.optimise.alignment import align_lds_variables, infer_alignment
from wavec.optimise.call_graph import callees_first, remove_unused_functions
from wavec.optimise.flow import simplify_flow
from wavec.optimise.guard_wraps import guard_wraps
from wavec.optimise.hoist import hoist_invariants
from wavec.optimise.inline import Inliner
from wavec.optimise.loops import bound_counters
from wavec.optimise.merge_accesses import merge_loads, merge_stores
from wavec.optimise.noclobber import mark_unclobbered_loads
from wavec.optimise.promote import promote_allocas, promote_arrays
from wavec.optimise.redundant_loads import remove_redundant_loads
from wavec.optimise.rotate import rotate_loops
from wavec.optimise.share_bases import share_bases
from wavec.optimise.simplify import simplify
from wavec.optimise.sink import sink_into_arms
from wavec.optimise.spaces import infer_address_spaces, make_allocas_private
from wavec.optimise.strength import reduce_strength
from wavec.optimise.strides import follow_strides, share_products
from wavec.optimise.unit import Unit
from wavec.optimise.unroll import unroll_fully, unroll_partly
from wavec.options import Options
from wavec.target import Target

Observer = Callable[[str, Function], None]

_MAX_NEST: Final = 4  # of loops that are unrolled from the inside out


def optimise_module(module: Module, options: Options, observe: Observer | None = None) -> None:
    """Leaves each function simplified and analysed. `observe` is called after each pass that has run."""
    remove_unused_functions(module)
    if options.opt_level > 0:
        align_lds_variables(module)
    inliner = Inliner(module)
    runs = [_Run(Unit(function, module, Target(function, options)), observe) for function in callees_first(module)]
    for run in runs:
        run.before_inlining_elsewhere(inliner)
    remove_unused_functions(module)
    for run in runs:
        if options.opt_level > 0 and run.unit.function.name in module.functions:
            run.after_all_inlining()


@final
class _Run:
    def __init__(self, unit: Unit, observe: Observer | None) -> None:
        self.unit = unit
        self.observe = observe

    def before_inlining_elsewhere(self, inliner: Inliner) -> None:
        unit = self.unit
        self.run("inline", inliner.inline_calls)
        if unit.target.options.opt_level == 0:
            self.run("private-allocas", make_allocas_private)
            self.run("simplify", _simplify)
            return
        self.run("promote-allocas", promote_allocas)
        self.run("private-allocas", make_allocas_private)
        self.run("address-spaces", infer_address_spaces)
        self.run("simplify-flow", simplify_flow)
        self.run("rotate-loops", rotate_loops)
        self.clean_up()
        for _ in range(_MAX_NEST if unit.is_raw else 0):
            if self.run("promote-allocas", promote_allocas):
                self.run("address-spaces", infer_address_spaces)
                self.clean_up()
            if not (unit.function.loops and self.run("unroll-fully", unroll_fully)):
                break
            self.clean_up()

    def after_all_inlining(self) -> None:
        unit = self.unit
        if self.run("promote-arrays", promote_arrays):
            self.clean_up()
        if unit.is_raw and unit.function.loops:
            self.run("hoist", hoist_invariants)
            if self.run("unroll-partly", unroll_partly):
                self.clean_up()
        if self.run("guard-wraps", guard_wraps):
            self.run("simplify", _simplify)
        unit.accesses = AccessFinder(unit.function, unit.module).by_block()
        needs_simplifying = self.run("redundant-loads", remove_redundant_loads)
        changed = self.run("share-bases", share_bases)
        self.run("alignment", infer_alignment)
        self.run("noclobber", mark_unclobbered_loads)
        changed |= self.run("merge-loads", merge_loads)
        changed |= self.run("merge-stores", merge_stores)
        changed |= self.run("strides", follow_strides)
        needs_simplifying |= bool(unit.function.loops) and self.run("reduce-strength", reduce_strength)
        changed |= self.run("share-products", share_products)
        if needs_simplifying:
            self.run("simplify", _simplify)
        elif changed:
            remove_dead_values(unit.function)
        if unit.is_raw:
            self.run("sink", sink_into_arms)

    def clean_up(self) -> None:
        """Constant conditions remove edges, and so phis, which may give more constants."""
        if self.unit.is_raw:
            self.run("simplify-flow", simplify_flow)
        self.run("simplify", _simplify)
        if self.run("simplify-flow", simplify_flow):
            self.run("simplify", _simplify)
            if self.run("simplify-flow", simplify_flow):
                self.run("simplify", _simplify)

    def run(self, name: str, transform: Callable[[Unit], bool]) -> bool:
        """Says whether the pass changed anything."""
        self.unit.target.options.running_pass = name
        changed = transform(self.unit)
        if self.observe is not None:
            self.observe(name, self.unit.function)
        return changed


def _simplify(unit: Unit) -> bool:
    bound_counters(unit.function)
    simplify(unit.function, unit.target)
    return True
