"""Comparisons, scalar and vector."""

from collections.abc import Callable
from functools import partial

from wavec.isa.semantics import floats
from wavec.isa.semantics.algebra import Algebra, Term
from wavec.isa.semantics.definition import define
from wavec.isa.semantics.scalar import short_constant

_INTEGER: dict[str, Callable[[Algebra, Term, Term, bool], Term]] = {
    "f": lambda a, x, y, signed: x != x,
    "t": lambda a, x, y, signed: x == x,
    "eq": lambda a, x, y, signed: x == y,
    "ne": lambda a, x, y, signed: x != y,
    "lt": lambda a, x, y, signed: a.less(x, y, signed),
    "gt": lambda a, x, y, signed: a.less(y, x, signed),
    "le": lambda a, x, y, signed: ~a.less(y, x, signed),
    "ge": lambda a, x, y, signed: ~a.less(x, y, signed),
}

# Each ordered relation, with the names of its opposite.
_FLOAT: dict[tuple[str, str], Callable[[Algebra, Term, Term], Term]] = {
    ("f", "t tru"): lambda a, x, y: a.fless(x, x),
    ("eq", "neq"): lambda a, x, y: a.fequal(x, y),
    ("lt", "nlt"): lambda a, x, y: a.fless(x, y),
    ("gt", "ngt"): lambda a, x, y: a.fless(y, x),
    ("le", "nle"): lambda a, x, y: a.fless(x, y) | a.fequal(x, y),
    ("ge", "nge"): lambda a, x, y: a.fless(y, x) | a.fequal(x, y),
    ("lg", "nlg"): lambda a, x, y: a.fless(x, y) | a.fless(y, x),
    ("o", "u"): lambda a, x, y: a.fequal(x, x) & a.fequal(y, y),
}


def _define_integer(name: str, relation: Callable[..., Term], letter: str) -> None:
    signed = letter == "i"
    scalar = "lg" if name == "ne" else name
    for width in (16, 32, 64):
        kind = f"{letter}{width}"
        names = f"v_cmp_{name}_{kind} v_cmpx_{name}_{kind} s_cmp_{scalar}_{kind}"
        define(names, f"c <- u{width} u{width}", partial(relation, signed=signed))
    define(
        f"s_cmpk_{scalar}_{letter}32",
        "c <- u32 u32",
        lambda a, x, k: relation(a, x, short_constant(a, k, signed), signed),
    )


def _define_float(name: str, opposites: str, relation: Callable[[Algebra, Term, Term], Term], kind: str) -> None:
    def spellings(relations: str) -> str:
        prefixes = ("v_cmp", "v_cmpx", "v_cmps", "v_cmpsx", "s_cmp")
        return " ".join(f"{prefix}_{each}_{kind}" for prefix in prefixes for each in relations.split())

    define(spellings(name), f"c <- {kind} {kind}", relation)
    define(spellings(opposites), f"c <- {kind} {kind}", lambda a, x, y: ~relation(a, x, y))


for _name, _integer_relation in _INTEGER.items():
    for _letter in "ui":
        _define_integer(_name, _integer_relation, _letter)
for _width in (16, 32, 64):
    for (_name, _opposites), _float_relation in _FLOAT.items():
        _define_float(_name, _opposites, _float_relation, f"f{_width}")
    define(f"v_cmp_class_f{_width} v_cmpx_class_f{_width}", f"c <- x{_width} u{min(_width, 32)}", floats.in_class)
