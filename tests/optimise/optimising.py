"""Runs the optimiser, and holds it to the meaning of its input."""

from wavec.ir import ops
from wavec.ir.verifier import verify_function
from wavec.isa.chips import find_chip
from wavec.optimise.passes import optimise_module
from wavec.options import Options
from wavec.reader import read_module
from wavec.verify.refinement import compare_modules
from wavec.verify.search import Request


def optimised(text, name="f", level=2, run=True):
    """The optimised module. It is verified after every pass, and run beside the input unless `run` is false."""
    options = Options(find_chip("gfx1100"))
    options.opt_level = level
    module = read_module(text.encode())
    optimise_module(module, options, lambda _, function: verify_function(function))
    if run:
        request = Request(trials=2, grid=(1, 1, 1), block=(8, 1, 1))
        verdict = compare_modules(read_module(text.encode()), module, name, options, request)
        assert verdict.outcome == "agrees", str(verdict)
    return module


def find(module, op, name="f"):
    return [value for block in module.functions[name].blocks for value in block.phis + block.values if value.op == op]


def accessed_types(module, op):
    return [(value.type if op == ops.LOAD else value.args[1].type).name for value in find(module, op)]
