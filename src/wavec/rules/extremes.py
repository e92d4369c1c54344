"""Minima, maxima and medians of floats.

In IEEE mode a signalling NaN would win a `v_min` or `v_max`, so a source that may be one is made quiet first.
"""

from wavec.ir import ops
from wavec.ir.types import F16, F32, F64, V2F16, Type
from wavec.native import Callable
from wavec.rules.conditions import (
    canonical,
    chip_has,
    ignores_signalling,
    is_inline,
    is_scalar,
    keeps_denormals,
    never_nan,
    never_negative,
    no,
    quiet,
)
from wavec.rules.language import (
    FLOATS,
    LOWER,
    WORDS,
    Operator,
    Rule,
    T,
    Term,
    as_term,
    choose,
    combine,
    machine,
    named,
    once,
    rewrite,
)
from wavec.rules.terms import (
    and_,
    c,
    canonicalize,
    d,
    fneg,
    fole,
    folt,
    fone,
    fule,
    fult,
    funo,
    maximum,
    maximumnum,
    maxnum,
    minimum,
    minimumnum,
    minnum,
    or_,
    pair,
    select,
    word,
    x,
    y,
    z,
)

_TYPES = [*FLOATS, V2F16]
_PASS_OVER_NANS = ((minnum, "min"), (maxnum, "max"), (minimumnum, "min"), (maximumnum, "max"))
_HAND_ON_NANS = ((minimum, minnum, "minimum"), (maximum, maxnum, "maximum"))


def is_safe(*sources: Term) -> Term:
    """No signalling NaN can spoil the result."""
    all_quiet = quiet(sources[0])
    for source in sources[1:]:
        all_quiet = and_(all_quiet, quiet(source))
    return or_(ignores_signalling, all_quiet)


def float_instruction(type: Type, stem: str, *args: Term) -> Term:
    if type is V2F16:
        return machine(f"v_pk_{stem}_f16", *args, op_sel_hi=3)
    return machine(f"v_{stem}_f{type.bits}", *args)


def _label(type: Type) -> str:
    return "packed" if type is V2F16 else type.name


def _of_two(operator: Operator, stem: str, type: Type) -> list[Rule]:
    def select_as(name: str, pattern: Term, result: Term, *when: Term) -> Rule:
        return choose(f"{ops.NAMES[operator.op]}{name}-{_label(type)}", pattern, result, *when, types=[type])

    def forms(unit: str, make: Callable[..., Term]) -> list[Rule]:
        return [
            select_as(f"{unit}-without-nans", operator(x, y, flags=ops.NNAN), make(stem, x, y)),
            select_as(f"{unit}-of-quiet", operator(x, y), make(stem, x, y), is_safe(x, y)),
            select_as(unit, operator(x, y), make(stem, make("max", x, x), make("max", y, y))),
        ]

    scalar = (
        forms("-scalar", lambda stem, *args: machine(f"s_{stem}_f{type.bits}", *args)) if type in (F16, F32) else []
    )
    return scalar + forms("", lambda stem, *args: float_instruction(type, stem, *args))


def _of_three(least: Operator, greatest: Operator, type: Type) -> list[Rule]:
    rules = []
    for stem, outer, inner in (
        ("min3", least, least),
        ("max3", greatest, greatest),
        ("maxmin", least, greatest),
        ("minmax", greatest, least),
    ):
        name, result = f"{stem}-of-{ops.NAMES[outer.op]}-{type.name}", float_instruction(type, stem, x, y, z)
        promised = outer(once(inner(x, y, flags=ops.NNAN)), z, flags=ops.NNAN)
        rules += [
            choose(f"{name}-without-nans", promised, result, types=[type]),
            choose(name, outer(once(inner(x, y)), z), result, is_safe(x, y, z), types=[type]),
        ]
    return rules


def _medians(least: Operator, greatest: Operator, type: Type) -> list[Rule]:
    """A median with a NaN is the lesser limit. With an upper limit of zero, it could give the wrong zero."""
    name, result = f"median-of-{ops.NAMES[least.op]}-{type.name}", float_instruction(type, "med3", x, c, d)
    when = (folt(c, d), fone(d, 0.0), or_(chip_has("has_vop3_literal"), or_(is_inline(c), is_inline(d))))
    lower_first, upper_first = least(once(greatest(x, c)), d), greatest(once(least(x, d, flags=ops.NNAN)), c)
    promised = least(once(greatest(x, c, flags=ops.NNAN)), d)
    return [
        choose(name, lower_first, result, *when, is_safe(x), types=[type]),
        choose(f"{name}-without-nans", promised, result, *when, types=[type]),
        choose(f"{name}-upper-first", upper_first, result, *when, types=[type]),
    ]


def _handing_on_nans(operator: Operator, passing: Operator, stem: str) -> list[Rule]:
    def without_nans(name: str, pattern: Term, *when: Term) -> Rule:
        result = passing(x, y, flags=ops.NNAN)
        return rewrite(f"{stem}-{name}", pattern, result, *when, types=_TYPES, stages=WORDS)

    def by_test(name: str, type: Type, *when: Term) -> Rule:
        # The test is of the sources, so the instruction need not be right for NaNs.
        bare = machine(f"v_{stem[:3]}_f{type.bits}", x, y)
        result = select(funo(x, y), float("nan"), bare)
        if type is F64:  # the upper word alone makes a NaN
            result = pair(word(bare, imm=0), select(funo(x, y), 0x7FF80000, word(bare, imm=1)), to=T)
        return rewrite(f"{stem}-{name}", operator(x, y), result, *when, types=[type], stages=WORDS)

    lacks = no(chip_has("v_minimum_f32"))
    return [
        without_nans("without-nans", operator(x, y, flags=ops.NNAN)),
        without_nans("of-numbers", operator(x, y), never_nan(x), never_nan(y)),
        by_test("by-test-half", F16, lacks),
        by_test("by-test-float", F32, no(chip_has("v_minimum3_f32"))),
        by_test("by-test-double", F64, lacks),
        *[
            choose(f"{stem}-scalar-{type.name}", operator(x, y), machine(f"s_{stem}_f{type.bits}", x, y), types=[type])
            for type in (F16, F32)
        ],
        *[
            choose(
                f"{stem}3-{type.name}",
                operator(once(operator(x, y)), z),
                float_instruction(type, f"{stem}3", x, y, z),
                types=[type],
            )
            for type in (F16, F32)
        ],
        *[
            choose(f"{stem}-{_label(type)}", operator(x, y), float_instruction(type, stem, x, y), types=[type])
            for type in _TYPES
        ],
        choose(f"{stem}-by-three", operator(x, y), float_instruction(F32, f"{stem}3", x, y, y), types=[F32]),
    ]


def _from_selects(name: str, operator: Operator, first: Term, second: Term) -> list[Rule]:
    """A select hands a denormal on, where the instruction might flush it."""
    exact = or_(keeps_denormals(), and_(canonical(x), canonical(y)))
    return [
        rewrite(
            f"{name}-from-{ops.NAMES[test.op]}{label}",
            select(test(x, y, flags=ops.NNAN), first, second, flags=ops.NSZ),
            operator(x, y, flags=ops.NNAN | ops.NSZ),
            exact,
            types=types,
            stages=stage,
        )
        for test in (folt, fole, fult, fule)
        for label, types, stage in (("", [F16, F32], WORDS), ("-double", [F64], LOWER))  # whose select is then split
    ]


def _quieting(operator: Operator) -> list[Rule]:
    """As a value of its own, the quiet form is shared by all who need it."""
    name, pattern = f"{ops.NAMES[operator.op]}-quiets-source", named(z, operator(x, y))
    when = (no(ignores_signalling), no(never_nan(z)), no(quiet(x)))
    return [combine(name, pattern, operator(canonicalize(x), y), *when, types=_TYPES)]


RULES: list[Rule] = [
    *[
        rewrite(f"{ops.NAMES[greatest.op]}-of-negative", greatest(fneg(x), 0.0), 0.0, never_negative(x), types=FLOATS)
        for greatest in (maxnum, maximumnum)
    ],
    rewrite("never-below-zero", folt(x, 0.0), 0, never_negative(x), types=FLOATS),
    rewrite("range-of-one-number", minnum(maxnum(x, c), c), c, never_nan(c), types=FLOATS, stages=WORDS),
    *_from_selects("min", minnum, x, y),
    *_from_selects("max", maxnum, y, x),
    choose(
        "legacy-min", select(once(folt(x, y)), x, y), machine("v_min_legacy_f32", x, y), keeps_denormals(), types=[F32]
    ),
    choose(
        "legacy-max", select(once(fole(y, x)), x, y), machine("v_max_legacy_f32", x, y), keeps_denormals(), types=[F32]
    ),
    *[
        choose(
            f"positive-part-{type.name}",
            select(once(folt(0.0, x)), x, 0.0),
            float_instruction(type, "max", as_term(0.0, type), x),
            is_safe(x),
            or_(keeps_denormals(), canonical(x)),
            no(is_scalar(x)),
            types=[type],
        )
        for type in (F16, F32)
    ],
    *[rule for operator, _ in _PASS_OVER_NANS for rule in _quieting(operator)],
    *[
        rule
        for least, greatest in ((minnum, maxnum), (minimumnum, maximumnum))
        for type in (F16, F32)
        for rule in _medians(least, greatest, type) + _of_three(least, greatest, type)
    ],
    *[rule for operator, stem in _PASS_OVER_NANS for type in _TYPES for rule in _of_two(operator, stem, type)],
    *[rule for operator, passing, stem in _HAND_ON_NANS for rule in _handing_on_nans(operator, passing, stem)],
]
