"""Pools of numbers that tend to show faults."""

from collections.abc import Callable
from functools import cache
from random import Random

import numpy as np

from wavec.ir import types
from wavec.ir.types import Type
from wavec.verify.interpreter.data import Array, wrapped
from wavec.verify.interpreter.formats import Format, format_of

_POOL_SIZE = 1024
_LIMBS = (0, 0, 1, 0xFFFFFFFF, 0xFFFFFFFF, 0xFFFFFFFE, 0x80000000, 0x7FFFFFFF, 0xFFFF, 0xFFFFFF, 0x3F800000)


def edge_integer(random: Random, width: int) -> int:
    """Not yet reduced to the width."""
    nudge, kind = random.randint(-1, 1), random.randrange(8)
    if kind == 0:
        return random.choice((0, -1, 1 << (width - 1))) + nudge
    if kind == 1:
        return random.choice((1, -1)) * (1 << random.randrange(width)) + nudge
    if kind == 2:
        return random.randint(-8, 8)
    if kind == 3:
        return random.randrange(width + 1)
    if kind == 4:
        return random.choice((1, -1)) * random.getrandbits(random.randint(1, width))
    if kind == 5:
        return random.getrandbits(width) << random.randrange(width)
    return sum(random.choice((*_LIMBS, random.getrandbits(32))) << place for place in range(0, width, 32))


def edge_float(random: Random, format: Format) -> int:
    one, lowest_normal = format.max_exponent << format.fraction_bits, 1 << format.fraction_bits
    specials = (0, 0, format.infinity, format.infinity | format.quiet, format.infinity | 1, format.infinity - 1)
    magnitude = random.choice(
        (
            random.choice(specials),
            random.choice(specials),
            random.choice((1, lowest_normal - 1, lowest_normal, random.randrange(lowest_normal))),
            one + random.randint(-2, 2) * lowest_normal + random.randint(-1, 1),
            one
            + (random.randrange(min(format.max_exponent, 66) * 4) << format.fraction_bits - 2)
            - random.randrange(2),
            random.randrange(1, 2 * format.max_exponent) * lowest_normal + random.randint(-1, 1),
        )
    )
    return magnitude | random.getrandbits(1) * format.sign


@cache
def pool(type: Type, kind: str) -> Array:
    """The bits of many scalars of one kind."""
    random = Random(f"{type.name} {kind}")
    if type.kind == types.FLOAT:
        return _float_pool(random, format_of(type), kind)
    choices: dict[str, Callable[[], int]] = {
        "edge": lambda: edge_integer(random, type.bits),
        "extreme": lambda: random.choice((0, -1, -1, 1, -2)),
        "random": lambda: random.getrandbits(type.bits),
        "small": lambda: random.randint(1, 12),
        "sizes": lambda: random.choice((1, 2, 4, 8, 16, 32, 64, 64, 128)),
        "bits": lambda: random.getrandbits(1),
    }
    draw = choices.get(kind) or (lambda: int(kind))
    return wrapped(np.array([draw() for _ in range(_POOL_SIZE)], object), type.bits)


def _float_pool(random: Random, format: Format, kind: str) -> Array:
    if kind == "edge":
        return np.array([edge_float(random, format) for _ in range(_POOL_SIZE)], np.uint64)
    choices: dict[str, Callable[[], float]] = {
        "extreme": lambda: random.choice((0.0, -0.0, 1.0, -1.0, 0.5, 2.0)),
        "ordinary": lambda: random.uniform(-2, 2) * random.choice((0.25, 1, 1, 8)),
        "positive": lambda: random.uniform(0.125, 1),
        "exact": lambda: random.randint(1, 8) / 4,
    }
    return format.encode(np.array([choices[kind]() for _ in range(_POOL_SIZE)]))


def near_constants(type: Type, constants: list[int]) -> Array:
    """A function's own constants, their neighbours, and the neighbours of their multiples."""
    random = Random(0)
    numbers = []
    for constant in constants[:64]:
        numbers += [constant - 1, constant, constant + 1, constant ^ 1 << (type.bits - 1)]
        if type.kind == types.INTEGER and constant > 2:
            for top in (type.mask, type.mask >> 1, random.getrandbits(type.bits)):
                multiple = top - top % constant
                numbers += [multiple, multiple - 1, -multiple, 1 - multiple]
    return wrapped(np.array(numbers or [0], object), type.bits)
