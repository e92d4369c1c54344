"""The prover on rules written for the purpose: it must refute each wrong one, and prove each hard one."""

import pytest

pytest.importorskip("z3")

from wavec import pipeline
from wavec.cli import prove as command
from wavec.errors import UsageError
from wavec.ir import ops
from wavec.ir.types import F16, F32, I1, I32, I64, integer
from wavec.rules import terms as t
from wavec.rules.conditions import (
    chip_has,
    dx10_clamp,
    fits,
    fits_signed,
    flushes,
    ieee_mode,
    never_nan,
    no,
    power_of_two,
    width,
)
from wavec.rules.language import FLOATS, WORD, T, as_term, choose, combine, machine, rewrite
from wavec.rules.terms import c, p, q, u, w, x, y, z
from wavec.verify.prove import accuracy, judge
from wavec.verify.prove.proof import prove

CONTRACT, REGROUP = ops.CONTRACT, ops.CONTRACT | ops.REASSOC
CLAMPED = t.minnum(t.maxnum(x, 0.0), 1.0)


def float_rule(pattern, result, *when, types=FLOATS):
    return combine("rule", pattern, result, *when, types=types)


def subtracted_from(flags):
    pattern = t.fsub(t.e, t.fma(x, y, t.fmul(z, w, flags=REGROUP), flags=REGROUP), flags=flags)
    return float_rule(pattern, t.fma(t.fneg(x), y, t.fma(t.fneg(z), w, t.e)))


WRONG = {
    "wraps": rewrite("rule", t.ult(x, t.add(x, 1)), 1),
    "only-narrow": rewrite("rule", t.eq(t.and_(x, 16), 16), t.ne(t.and_(x, 16), 0)),
    "adds-poison": rewrite("rule", t.add(x, y), t.add(x, y, flags=ops.NSW)),
    "lets-poison-through": rewrite("rule", t.select(p, q, 0), t.and_(p, q), types=[I1]),
    "shifts-too-far": rewrite("rule", t.shl(x, t.and_(y, 31)), t.shl(x, y), types=WORD),
    "ill-typed": rewrite("rule", t.add(x, 0), t.eq(x, x)),
    "signed-division": rewrite("rule", t.sdiv(x, c), t.ashr(x, t.cttz(c)), power_of_two(c)),
    "25-bits": choose("rule", t.mul(x, y), machine("v_mul_u32_u24", x, y), fits(x, 25), fits(y, 24)),
    "25-signed-bits": choose(
        "rule", t.mul(x, y), machine("v_mul_i32_i24", x, y), fits_signed(x, 25), fits_signed(y, 24)
    ),
    "no-clamp-on-gfx6": choose("rule", t.uaddsat(x, y), machine("v_add_co_u32", x, y, clamp=1)),
    "operand-order": choose("rule", t.shl(x, y), machine("v_lshlrev_b32", x, y)),
    "scalar-overflow-flag": choose("rule", t.carry(x, y, 0), machine("s_add_i32", x, y, result=1)),
    "junk-above-a-half": choose("rule", t.foeq(x, 1.0), machine("v_cmp_eq_u32", x, 0x3C00), types=[F16]),
    "minus-zero": float_rule(t.fadd(x, 0.0), x),
    "nan-bits": float_rule(t.fneg(x), t.fsub(-0.0, x)),
    "mad-with-denormals": float_rule(t.fadd(t.fmul(x, y), z), t.fmad(x, y, z), types=[F16]),
    "clamp-of-nan": float_rule(CLAMPED, t.clamp(x)),
    "fuses-without-leave": float_rule(t.fadd(t.fmul(x, y), z), t.fma(x, y, z), types=[F16]),
    "fuses-another-product": float_rule(t.fadd(t.fmul(x, y), z, flags=CONTRACT), t.fma(x, y, z)),
    "fuses-with-wrong-sign": float_rule(t.fsub(t.fmul(x, y, flags=CONTRACT), z, flags=CONTRACT), t.fma(x, y, z)),
    "regroups-without-leave": subtracted_from(CONTRACT | ops.NSZ),
    "regroups-zeros": subtracted_from(REGROUP),
    "leans-on-profit": rewrite("rule", t.add(x, y), x, no(chip_has("has_dpp"))),
    "signalling-nan-wins": choose("rule", t.minimumnum(x, y), machine("v_min_f32", x, y), types=[F32]),
}
RIGHT = {
    "carry-chain": rewrite(
        "rule", t.or_(t.ult(t.add(x, y), x), t.ult(t.add(t.add(x, y), t.zext(p)), t.add(x, y))), t.carry(x, y, p)
    ),
    "multiply-add": rewrite(
        "rule",
        t.add(t.mul(x, y), z),
        t.trunc(t.umad(t.trunc(x, to=I32), t.trunc(y, to=I32), t.zext(z, to=I64))),
        fits(x, 32),
        fits(y, 32),
        types=[integer(33), integer(63), I64],
    ),
    "signed-multiply-add": rewrite(
        "rule",
        t.add(t.mul(t.sext(t.m), t.sext(t.n)), z),
        t.trunc(t.smad(t.m, t.n, t.zext(z, to=I64))),
        types=[integer(33), integer(63), I64],
    ),
    "high-half": rewrite(
        "rule",
        t.lshr(t.mul(t.zext(u), t.zext(t.v)), c),
        t.zext(t.umulh(u, t.v)),
        t.eq(c, width(u, to=T)),
        t.ule(t.add(width(u, I32), width(u, I32)), width(c, I32)),
        types=[I64, integer(128)],
        others=[I32, I64],
    ),
    "signed-high-half": rewrite(
        "rule",
        t.smulh(x, y),
        t.sub(t.sub(t.umulh(x, y), t.select(t.slt(x, 0), y, 0)), t.select(t.slt(y, 0), x, 0)),
        types=[I32, I64],
    ),
    "doubles": float_rule(t.fmul(x, 2.0), t.fadd(x, x)),
    "quarters": float_rule(t.fdiv(x, 4.0), t.fmul(x, 0.25)),
    "negated-sum": float_rule(t.fneg(t.fadd(x, y, flags=ops.NSZ)), t.fsub(t.fneg(x), y)),
    "negated-fma": float_rule(t.fneg(t.fma(x, y, z, flags=ops.NSZ)), t.fma(t.fneg(x), y, t.fneg(z))),
    "product-as-mix": choose(
        "rule",
        t.fmul(t.fpext(u), t.fpext(t.v)),
        machine("v_fma_mix_f32", u, t.v, -0.0, op_sel_hi=3),
        types=[F32],
        others=[F16],
    ),
    "output-modifier": choose(
        "rule",
        t.clamp(t.fmul(t.fadd(x, y), 2.0, flags=ops.NSZ)),
        machine("v_add_f32", x, y, omod=1, clamp=1),
        flushes(),
        no(ieee_mode),
        types=[F32],
    ),
    "no-wrap": rewrite("rule", t.ult(x, t.add(x, 1, flags=ops.NUW)), 1),
    "distributes": rewrite("rule", t.add(t.mul(x, y), t.mul(x, z)), t.mul(x, t.add(y, z))),
    "remainder": rewrite("rule", t.urem(x, y), t.sub(x, t.mul(t.udiv(x, y), y))),
    "by-power-of-two": rewrite("rule", t.udiv(x, c), t.lshr(x, t.cttz(c)), power_of_two(c)),
    "by-three": rewrite("rule", t.udiv(x, 3), t.lshr(t.umulh(x, 0xAAAAAAAAAAAAAAAB), 1), types=[I64]),
    "wide-product": combine("rule", t.pair(t.mul(x, y), t.umulh(x, y)), t.umad(x, y, as_term(0, I64)), types=WORD),
    "narrow-factors": rewrite("rule", t.umulh(x, y), 0, fits(x, 16), fits(y, 16), types=WORD),
    "twice": rewrite("rule", t.zext(t.zext(t.m, to=I64)), t.zext(t.m)),
    "plus-minus-zero": float_rule(t.fadd(x, -0.0), x, types=[F16, F32]),
    "any-zero": float_rule(t.fadd(x, 0.0, flags=ops.NSZ), x, types=[F16]),
    "mad": float_rule(t.fadd(t.fmul(x, y), z), t.fmad(x, y, z), flushes()),
    "clamp": float_rule(CLAMPED, t.clamp(x), dx10_clamp),
    "clamp-of-number": float_rule(CLAMPED, t.clamp(x), never_nan(x)),
    "regroups": subtracted_from(REGROUP | ops.NSZ),
    "mix": choose(
        "rule", t.fma(t.fpext(u), y, z), machine("v_fma_mix_f32", u, y, z, op_sel_hi=1), types=[F32], others=[F16]
    ),
}
RECIPROCAL = choose("reciprocal", t.fdiv(1.0, x), machine("v_rcp_f32", x), flushes(), types=[F32])


@pytest.mark.parametrize("name", WRONG)
def test_wrong_rule_is_refuted(name):
    assert prove(WRONG[name]).status == "wrong"


@pytest.mark.parametrize("name", RIGHT)
def test_right_rule_is_proved(name):
    verdict = prove(RIGHT[name])
    assert verdict.status == "proved", verdict.detail


def test_conditions_that_cannot_hold():
    assert prove(rewrite("rule", t.add(x, c), x, t.ult(c, 0))).status == "unreachable"


def test_an_approximation_must_be_listed_and_then_keep_to_its_tolerance(monkeypatch):
    assert prove(RECIPROCAL).status == "unproved"
    monkeypatch.setitem(accuracy.TESTED, "reciprocal", accuracy.Tolerance(1))
    assert prove(RECIPROCAL).status == "tested"
    without_condition = choose("reciprocal", RECIPROCAL.pattern, RECIPROCAL.result, types=[F32])
    assert "ULP" in prove(without_condition).detail and not prove(without_condition).passed


def test_a_hidden_rule_is_unreachable(plant_rule):
    rule = choose("late", t.bitreverse(x), machine("v_bfrev_b32", x))
    plant_rule(last=[rule])
    verdict = judge(rule)
    assert (verdict.status, verdict.detail) == ("unreachable", "hidden by vector-bitreverse")
    plant_rule(first=[rule])
    assert judge(rule).status == "proved"


def test_running_finds_a_compiler_that_misreads_a_right_rule(plant_rule, monkeypatch):
    rule = choose("first", t.usubsat(x, y), machine("v_sub_nc_u32", x, y, clamp=1))
    plant_rule(first=[rule])

    def drop_clamps(function):
        for instruction in function.blocks[0].instructions:
            instruction.clamp = False

    monkeypatch.setitem(pipeline.MACHINE_PASSES, "tidy", drop_clamps)
    verdict = judge(rule)
    assert verdict.status == "wrong" and "and run" in verdict.detail


def test_command_prints_a_counterexample(monkeypatch, capsys):
    planted = rewrite("planted", t.ult(x, t.add(x, 1)), 1, types=[I32])
    monkeypatch.setattr(command, "_CLAIMS", [planted, *command._CLAIMS])
    assert command.main(["planted", "add-zero", "-j1"]) == 3
    lines = [line.strip() for line in capsys.readouterr().out.splitlines()]
    assert lines[1:] == ["x = 0xffffffff", "the pattern gives false", "the result gives true", "1 wrong, 1 proved"]


def test_command_suggests_a_name():
    with pytest.raises(UsageError, match="did you mean 'shifts'"):
        command.main(["shift"])
