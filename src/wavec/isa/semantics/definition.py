"""The table of opcode meanings, and the notation that fills it.

A signature such as "f32 c <- f32 u16" lists the results and sources by kind. The letter says which modifiers and modes
apply, and the number is the width:

    u   an integer or raw bits
    f   a float, flushed as the denormal mode says
    x   a float that is never flushed
    z   a float that is always flushed
    p   a register of two such floats, given as a pair
    d   what the destination held before
    c   a truth value: a lane's bit of a mask, or SCC
    w   a list of words
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction
from wavec.isa.semantics.algebra import Algebra
from wavec.isa.semantics.mode import FloatMode


class Kind(NamedTuple):
    letter: str
    width: int


class Context(NamedTuple):
    """What a meaning may depend on besides its sources."""

    a: Algebra
    chip: Chip
    mode: FloatMode
    instruction: Instruction


@dataclass(frozen=True)
class Definition:
    results: tuple[Kind, ...]
    sources: tuple[Kind, ...]
    compute: Callable[..., Any]  # takes the context and the sources; gives a term, or a tuple if there are several
    packed: bool  # computed for the low and the high halves of its registers


DEFINITIONS: dict[str, Definition] = {}


def define_in_context(names: str, signature: str, compute: Callable[..., Any], packed: bool = False) -> None:
    results, sources = (tuple(Kind(k[0], int(k[1:] or 0)) for k in side.split()) for side in signature.split("<-"))
    for name in names.split():
        assert name not in DEFINITIONS, name
        DEFINITIONS[name] = Definition(results, sources, compute, packed)


def define(names: str, signature: str, compute: Callable[..., Any], packed: bool = False) -> None:
    """For a meaning that needs only the algebra."""
    define_in_context(names, signature, lambda context, *sources: compute(context.a, *sources), packed)


def define_packed(name: str, like: str) -> None:
    DEFINITIONS[name] = Definition(
        DEFINITIONS[like].results, DEFINITIONS[like].sources, DEFINITIONS[like].compute, True
    )


def define_reversed(names: str, like: str) -> None:
    """The same with the first two sources exchanged."""
    model = DEFINITIONS[like]
    first, second, *others = model.sources
    for name in names.split():
        DEFINITIONS[name] = Definition(
            model.results, (second, first, *others), lambda c, x, y, *rest: model.compute(c, y, x, *rest), False
        )


def uniform(kind: str, sources: int) -> str:
    """The signature of an operation whose result and sources are all of one kind."""
    return f"{kind} <-" + f" {kind}" * sources
