"""Small kernels and direct runs of the interpreter, for the tests of this folder."""

import numpy as np

from wavec.isa.chips import find_chip
from wavec.options import Options
from wavec.reader import read_module
from wavec.verify.interpreter.launch import Launch
from wavec.verify.interpreter.memory import POISON
from wavec.verify.refinement import compare_modules
from wavec.verify.search import Request
from wavec.verify.trial import Trial, given_by_user

BARRIER = "call void @llvm.amdgcn.s.barrier()"


def kernel(body, outside="", attributes=""):
    """The body reads the i32 %x of its lane, and defines the i32 %r that the lane stores."""
    return f"""
target triple = "amdgcn-amd-amdhsa"
{outside}
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {attributes} {{
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %id
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %x = load i32, ptr addrspace(1) %from
  {body}
  store i32 %r, ptr addrspace(1) %to
  ret void
}}
"""


def interpret(text, inputs, mcpu="gfx942"):
    """What each lane stores, with None for poison."""
    module, options, count = read_module(text.encode()), Options(find_chip(mcpu)), len(inputs)
    launch = Launch((1, 1, 1), (count, 1, 1), options.chip.wave_size)
    trial = Trial(module, module.functions["k"], options, launch, 100_000)
    trial.run(given_by_user(trial.function, [np.zeros(count, np.uint32), np.array(inputs, np.uint32)], launch.lanes))
    cells = next(trial.memory.global_runs())[1][: 4 * count]
    poison = (trial.memory.states[cells] == POISON).reshape(count, 4).any(axis=1)
    return [None if bad else word for word, bad in zip(trial.memory.values[cells].view(np.uint32).tolist(), poison)]


def function(body, type="float", attributes=""):
    return f"define {type} @f({type} %a, {type} %b, {type} %c) {attributes} {{\n{body}\nret {type} %r\n}}"


def refines(before, after, name="f"):
    modules = [read_module(text.encode()) for text in (before, after)]
    return compare_modules(*modules, name, Options(find_chip("gfx942")), Request(trials=4)).outcome
