"""Faults planted on purpose, and the judges that must catch each.

A fault is data: a wrong rule in the catalogue, or a change to the machine function after one of its passes. So the
tests also run on the compiled build.
"""

from collections.abc import Callable
from typing import NamedTuple

import pytest
from support import checked, kernel

import wavec
from wavec import pipeline
from wavec.errors import InternalError
from wavec.ir.types import F32, I32, I64
from wavec.isa.chips import find_chip
from wavec.isa.operands import EXEC, immediate, physical
from wavec.mir import pseudo
from wavec.rules import terms as t
from wavec.rules.language import choose, machine, rewrite
from wavec.rules.terms import x, y
from wavec.verify.generator import random_kernel
from wavec.verify.static import check_code

DIFFERS = 3
MOST_KERNELS = 40


def storing(body, outside=""):
    """The body makes %r from the lane's own words %x and %y."""
    return outside + kernel(
        f"%y = load i32, ptr addrspace(1) %out\n{body}\nstore i32 %r, ptr addrspace(1) %out\nret void"
    )


def on_floats(body):
    return f"%a = bitcast i32 %x to float\n%b = bitcast i32 %y to float\n{body}\n%r = bitcast float %f to i32"


# Each is right for most inputs. With it stands code that it applies to.
WRONG_RULES = {
    "sum-never-wraps": (
        rewrite("planted", t.ult(t.add(x, y), x), 0, types=[I32]),
        "%s = add i32 %x, %y\n%c = icmp ult i32 %s, %x\n%r = select i1 %c, i32 %n, i32 %s",
    ),
    "signed-halving-as-shift": (rewrite("planted", t.sdiv(x, 2), t.ashr(x, 1), types=[I32]), "%r = sdiv i32 %x, 2"),
    "shift-pair-keeps-top-bit": (
        rewrite("planted", t.lshr(t.shl(x, 1), 1), x, types=[I64]),
        "%at = getelementptr i64, ptr addrspace(1) %ins, i32 %lane\n%p = load i64, ptr addrspace(1) %at\n"
        "%l = shl i64 %p, 1\n%m = lshr i64 %l, 1\n"
        "%q = udiv i64 %m, 3\n%r = trunc i64 %q to i32",
    ),
    "product-of-24-bits": (choose("planted", t.mul(x, y), machine("v_mul_u32_u24", x, y)), "%r = mul i32 %x, %y"),
    "saturation-without-clamp": (
        choose("planted", t.usubsat(x, y), machine("v_sub_nc_u32", x, y)),
        "%r = call i32 @llvm.usub.sat.i32(i32 %x, i32 %y)",
    ),
    "adding-zero-keeps-its-sign": (
        rewrite("planted", t.fadd(x, 0.0), x, types=[F32]),
        on_floats("%f = fadd float %a, 0.0"),
    ),
    "comparison-ignores-nan": (
        rewrite("planted", t.fult(x, y), t.folt(x, y), types=[F32]),
        on_floats("%c = fcmp ult float %a, %b\n%f = select i1 %c, float 3.0, float 5.0"),
    ),
}


@pytest.mark.needs("z3")
@pytest.mark.parametrize("name", WRONG_RULES)
def test_the_prover_refutes_a_wrong_rule(name):
    from wavec.verify.prove import judge

    verdict = judge(WRONG_RULES[name][0])
    assert verdict.status == "wrong" and "the pattern gives" in verdict.detail


@pytest.mark.parametrize("name", WRONG_RULES)
def test_check_sees_a_wrong_rule_at_work(name, plant_rule):
    rule, body = WRONG_RULES[name]
    checked(storing(body), "gfx1100")
    plant_rule(first=[rule])
    report = wavec.check(storing(body), "gfx1100")
    assert report.exit_status == DIFFERS and "the IR gives" in str(report)


class Fault(NamedTuple):
    fits: Callable  # says whether to change an instruction
    change: Callable  # takes the block and the instruction
    in_loops: bool = True


@pytest.fixture
def plant(monkeypatch):
    """Applies a fault to all code that a pass leaves. Returns a list that gathers the changed instructions."""

    def plant(after, fault):
        run, sites = pipeline.MACHINE_PASSES[after], []

        def faulty(function):
            run(function)
            for block in function.blocks:
                if fault.in_loops or not block.loop_depth:
                    for instruction in list(filter(fault.fits, block.instructions)):
                        fault.change(block, instruction)
                        sites.append(instruction)

        monkeypatch.setitem(pipeline.MACHINE_PASSES, after, faulty)
        return sites

    return plant


def named(*prefixes):
    return lambda instruction: instruction.opcode.name.startswith(prefixes)


def drop(block, instruction):
    block.instructions.remove(instruction)


def replace_source(position, replacement):
    def change(_block, instruction):
        instruction.srcs[position] = replacement(instruction.srcs[position])

    return change


def writes_exec(prefix):
    return lambda instruction: named(prefix)(instruction) and instruction.defs[0].register == EXEC


def keeps_inactive_lanes(instruction):
    return named("s_and_not1_b")(instruction) and instruction.srcs[1].register == EXEC


def all_lanes(_mask):
    return immediate(2**64 - 1, 2)


def take_the_other_lanes(_block, instruction):
    instruction.opcode = find_chip("gfx942").opcode("s_and_not1_b64")


# A loop that never drops a lane is caught too, but slowly: at the emulator's step limit.
MASK_FAULTS = {
    "exec-not-restored": Fault(writes_exec("s_mov_b"), drop),
    "exec-not-narrowed": Fault(writes_exec("s_and_b"), replace_source(1, all_lanes), in_loops=False),
    "exec-restored-to-all-lanes": Fault(writes_exec("s_mov_b"), replace_source(0, all_lanes), in_loops=False),
    "branch-masks-swapped": Fault(writes_exec("s_and_b"), take_the_other_lanes, in_loops=False),
    "else-mask-not-set": Fault(writes_exec("s_and_not1_b"), drop, in_loops=False),
    "mask-phi-not-merged": Fault(keeps_inactive_lanes, replace_source(0, lambda _: immediate(0, 2))),
}


@pytest.fixture(scope="module")
def branching_kernels():
    return [text for text in map(random_kernel, range(400)) if "br i1" in text and len(text) < 8000][:MOST_KERNELS]


@pytest.mark.parametrize("name", MASK_FAULTS)
def test_random_kernels_show_a_wrong_exec_mask(name, plant, branching_kernels):
    sites = plant("schedule", MASK_FAULTS[name])
    for text in branching_kernels:
        sites.clear()
        program = wavec.compile(text, mcpu="gfx942")
        if sites and wavec.check(text, "gfx942", against=program, function="k", trials=1).exit_status == DIFFERS:
            return
    pytest.fail("no kernel showed it")


# Its two phis swap places on every trip, which takes copies.
SWAPPING_LOOP = storing("""
  %trips = and i32 %lane, 7
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %a = phi i32 [%x, %entry], [%b, %loop]
  %b = phi i32 [%y, %entry], [%a, %loop]
  %next = add i32 %i, 1
  %more = icmp ult i32 %i, %trips
  br i1 %more, label %loop, label %done
done:
  %d = xor i32 %a, %next
  %e = mul i32 %d, %x
  %r = sub i32 %e, %b""")


def land_on_the_address(block, instruction):
    """The result takes the register that the store's address lives in."""
    store, user = (next(filter(named(prefix), block.instructions)) for prefix in ("global_store", "v_sub"))
    shared = physical(store.srcs[0].register)
    user.srcs = [shared if source is instruction.defs[0] else source for source in user.srcs]
    instruction.defs[0] = shared


def neighbour(operand):
    return physical(operand.register ^ operand.size, operand.size)


def is_swap(instruction):
    targets, sources = ([each.register for each in side] for side in (instruction.defs, instruction.srcs))
    return instruction.opcode is pseudo.COPY and targets != sources and sorted(targets) == sorted(sources)


def copy_in_sequence(_block, instruction):
    instruction.srcs = [instruction.srcs[0]] * len(instruction.srcs)


ALLOCATION_FAULTS = {
    "two-live-values-in-one-register": Fault(named("v_mul_lo"), land_on_the_address),
    "copy-missing": Fault(is_swap, drop),
    "swap-as-two-moves": Fault(is_swap, copy_in_sequence),
    "wrong-vector-source": Fault(named("v_mul_lo"), replace_source(0, neighbour)),
    "wrong-scalar-pair": Fault(named("global_store"), replace_source(1, neighbour)),
}


@pytest.mark.parametrize("name", ALLOCATION_FAULTS)
def test_the_allocation_checker_and_check_see_a_wrong_register(name, plant):
    checked(SWAPPING_LOOP, "gfx942")
    sites = plant("allocate", ALLOCATION_FAULTS[name])
    assert wavec.check(SWAPPING_LOOP, "gfx942").exit_status == DIFFERS and sites
    with pytest.raises(InternalError, match="wrong allocation"):
        wavec.compile(SWAPPING_LOOP, mcpu="gfx942", verify=True)


def count_changed(prefix, step):
    return Fault(named(prefix), replace_source(0, lambda count: immediate(max(0, count.value + step))))


SUM = storing("%r = add i32 %x, %y")
PERMUTED = storing("%s = call i32 @llvm.amdgcn.ds.bpermute(i32 %x, i32 %y)\n%r = add i32 %s, %x")
ROTATED = storing(
    "%s = mul i32 %x, %y\n"
    "%r = call i32 @llvm.amdgcn.update.dpp.i32(i32 poison, i32 %s, i32 27, i32 15, i32 15, i1 true)"
)
RECIPROCAL = storing(on_floats("%i = call float @llvm.amdgcn.rcp.f32(float %a)\n%f = fmul float %i, %b"))
QUOTIENT = storing(on_floats("%f = fdiv float %a, %b"))

TIMING_FAULTS = {
    "no-wait-for-load": ("gfx1201", SUM, "waits", Fault(named("s_wait_loadcnt"), drop)),
    "no-wait-for-scalar-load": ("gfx1201", SUM, "waits", Fault(named("s_wait_kmcnt"), drop)),
    "no-wait-for-lds": ("gfx1201", PERMUTED, "waits", Fault(named("s_wait_dscnt"), drop)),
    "wait-one-load-short": ("gfx942", SUM, "waits", count_changed("s_waitcnt", 1)),
    "no-nop-before-dpp": ("gfx900", ROTATED, "hazards", Fault(named("s_nop"), drop)),
    "nop-one-state-short": ("gfx900", ROTATED, "hazards", count_changed("s_nop", -1)),
    "no-nop-after-transcendental": ("gfx942", QUOTIENT, "hazards", Fault(named("s_nop"), drop)),
    "no-depctr-after-transcendental": (
        "gfx1100",
        RECIPROCAL,
        "hazards",
        Fault(named("s_waitcnt_depctr", "s_wait_alu"), drop),
    ),
}


@pytest.mark.parametrize("name", TIMING_FAULTS)
def test_the_static_check_and_the_emulator_see_a_missing_wait(name, plant):
    chip, text, after, fault = TIMING_FAULTS[name]
    assert not check_code(checked(text, chip).object())
    sites = plant(after, fault)
    program = wavec.compile(text, mcpu=chip)
    assert sites and check_code(program.object())
    report = wavec.check(text, chip, against=program, trials=1)
    assert report.exit_status == DIFFERS and "the IR gives" not in str(report)
