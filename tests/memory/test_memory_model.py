"""The emulator has no caches, so cache bits, cache operations and waits are compared with llc's."""

import os
import random
import re
from itertools import product

import pytest
from support import by_llc

import wavec

pytestmark = pytest.mark.llvm

TARGETS = [
    ("gfx600", ""), ("gfx700", ""), ("gfx900", ""), ("gfx90a", ""), ("gfx90a", "+tgsplit"), ("gfx942", ""),
    ("gfx942", "+tgsplit"), ("gfx1030", ""), ("gfx1030", "+cumode"), ("gfx1100", ""), ("gfx1201", ""),
    ("gfx1201", "+cumode"),
]  # fmt: skip
SCOPES = ["singlethread", "wavefront", "workgroup", "agent", "", "workgroup-one-as", "agent-one-as", "one-as"]
ORDERINGS = ["monotonic", "acquire", "release", "acq_rel", "seq_cst"]
HINTS = ["", ", !mmra !0", ", !mmra !1", ", !mmra !2"]
NODES = '!0 = !{!"amdgpu-synchronize-as", !"local"}\n!1 = !{!"amdgpu-synchronize-as", !"global"}\n!2 = !{!0, !1}\n'

ACCESS = re.compile(r"(buffer|global|flat|ds)_")
MODIFIERS = re.compile(r"\b(glc|slc|dlc|sc0|sc1|nt|th:\w+|scope:\w+)")
WAITS = re.compile(r"(vm|lgkm)cnt\((\d+)\)|s_waitcnt_(vs)cnt null, (\w+)|s_wait_(\w+)cnt (\w+)")
COUNTERS = {
    "vm": ["load"],
    "lgkm": ["ds"],
    "vs": ["store"],
    "loadcnt_ds": ["load", "ds"],
    "storecnt_ds": ["store", "ds"],
}


def operations(spaces):
    for scope, ordering in product(SCOPES, ORDERINGS):
        order = f'syncscope("{scope}") {ordering}'
        if ordering != "monotonic":
            yield from (f"fence {order}{hint}" for hint in HINTS)
        for pointer in (f"ptr addrspace({space}) %p{space}" for space in spaces):
            if ordering not in ("release", "acq_rel"):
                yield f"%v = load atomic i32, {pointer} {order}, align 4"
            if ordering not in ("acquire", "acq_rel"):
                yield f"store atomic i32 %x, {pointer} {order}, align 4"
            yield f"%unused = atomicrmw add {pointer}, i32 %x {order}"
            yield f"%c = cmpxchg {pointer}, i32 %x, i32 1 {order} monotonic\n%v = extractvalue {{i32, i1}} %c, 0"
    for space, volatile, hint in product(spaces, ["", "volatile"], ["", ", !nontemporal !{i32 1}"]):
        yield f"%v = load {volatile} i32, ptr addrspace({space}) %p{space}{hint}"
        yield f"store {volatile} i32 %x, ptr addrspace({space}) %p{space}{hint}"


def function(number, operation):
    """The operation comes while a load, a store and an LDS store are in flight, and a store follows it."""
    return f"""
define <2 x i32> @f{number}(ptr %p0, ptr addrspace(1) %p1, ptr addrspace(3) %p3, ptr addrspace(1) %q, i32 %x) {{
  %early = load i16, ptr addrspace(1) %q
  %byte = trunc i32 %x to i8
  store i8 %byte, ptr addrspace(1) %p1
  store i8 %byte, ptr addrspace(3) %p3
  {operation}
  %half = trunc i32 %x to i16
  store i16 %half, ptr addrspace(1) %q
  %wide = sext i16 %early to i32
  %first = insertelement <2 x i32> poison, i32 %wide, i32 0
  %both = insertelement <2 x i32> %first, i32 {"%v" if "%v" in operation else "0"}, i32 1
  ret <2 x i32> %both
}}"""


def events(code, counts_stores_apart):
    """Each access and cache operation, with its cache bits and the accesses that may still be in flight."""
    queues, seen = {"load": [], "store": [], "ds": []}, {}
    for line in code.splitlines():
        for wait in WAITS.findall(line):
            counter, count = filter(None, wait)
            for name in COUNTERS.get(counter, [counter]):
                queues[name] = queues.get(name, [])[::-1][: int(count, 0)][::-1]
        name = line.split()[0] if line.strip() else ""
        if ACCESS.match(name):
            is_operation = "inv" in name or "wb" in name
            key = name if is_operation else re.sub("^(buffer|flat)", "global", name)
            seen[key] = MODIFIERS.findall(line), {each for queue in queues.values() for each in queue}
            returns = "load" in name or "cmpswap" in name or not counts_stores_apart
            if "inv" not in name:
                queues["ds" if name.startswith("ds") else "load" if returns else "store"].append(key)
    return seen


def bodies(assembly):
    return re.findall(r"^f\d+:(.*?)\.size", assembly, re.S | re.M)


def llc(source, mcpu, features=""):
    return by_llc(source, mcpu, kind="asm", flags=(f"-mattr={features}",)).decode()


@pytest.mark.parametrize(("mcpu", "features"), TARGETS)
def test_every_ordering_and_scope_is_as_strong_as_llcs(mcpu, features):
    # gfx6 has no flat instructions, and a split workgroup no LDS.
    cases = list(operations([1, 3] if mcpu == "gfx600" else [0, 1] if "tgsplit" in features else [0, 1, 3]))
    if os.environ.get("CI") != "true":
        cases = random.Random(mcpu + features).sample(cases, 150)
    source = NODES + "".join(function(*case) for case in enumerate(cases))
    ours = bodies(wavec.compile(source, mcpu=mcpu, features=features).assembly())
    faults = []
    for case, *codes in zip(cases, ours, bodies(llc(source, mcpu, features)), strict=True):
        found, wanted = (events(code, len(mcpu) == 7) for code in codes)
        same_bits = {key: found[key][0] for key in found} == {key: wanted[key][0] for key in wanted}
        # Where the schedules differ, only the ordered accesses and the cache operations can be compared.
        compared = list(found)
        if compared != list(wanted):
            is_ordered = re.search("acq|release|seq_cst", case) and not re.search("single|wavefront", case)
            compared = [key for key in found if is_ordered and not re.search("byte|short|_[biu](8|16)", key)]
        if not same_bits or any(found[key][1] - wanted[key][1] for key in compared):
            faults.append(f"{case}\n{codes[0]}\nllc:{codes[1]}")
    assert not faults, f"{len(faults)} of {len(cases)} differ, such as\n{faults[0]}"


@pytest.mark.parametrize("mcpu", ["gfx803", "gfx908", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201"])
def test_no_instruction_is_trusted_where_llc_uses_a_loop(mcpu):
    kinds = [("or", "i32"), ("umax", "i64"), ("fadd", "float"), ("fadd", "double"), ("fmin", "float"),
             ("fmax", "double"), ("fadd", "<2 x half>"), ("fadd", "<2 x bfloat>")]  # fmt: skip
    local = ", !amdgpu.no.fine.grained.memory !{}"
    hints = ["", local, ", !amdgpu.no.remote.memory !{}", local + ", !amdgpu.ignore.denormal.mode !{}"]
    cases = list(product(kinds, [0, 1, 3], ["agent", ""], hints))
    source = "".join(
        f"""define void @f{number}(ptr addrspace({space}) %p, {type} %x) {{
          atomicrmw {kind} ptr addrspace({space}) %p, {type} %x syncscope("{scope}") monotonic{hint}
          ret void
        }}\n"""
        for number, ((kind, type), space, scope, hint) in enumerate(cases)
    )
    listings = wavec.compile(source, mcpu=mcpu).assembly(), llc(source, mcpu)
    ours, theirs = ([bool(re.search("cmpswap|cmpst", code)) for code in bodies(each)] for each in listings)
    faults = [(case, loop) for case, loop, wanted in zip(cases, ours, theirs, strict=True) if loop != wanted]
    assert not faults, "\n".join(map(str, faults))
