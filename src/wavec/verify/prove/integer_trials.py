"""Runs a compiled function of integers on many operands at once, and makes operands that are hard to divide."""

from collections.abc import Sequence
from random import Random

import numpy as np

from wavec.emulator.functions import call
from wavec.isa.chips import find_chip
from wavec.program import Program


def results_of(program: Program, widths: Sequence[int], rows: Sequence[Sequence[int]], uniform: int = 0) -> list[int]:
    """What `@f` returns, as wide as its first operand, for each row of operands.

    The first `uniform` operands are `inreg`, and then each row has a wave. Otherwise the rows must fill whole waves.
    """
    lanes = 1 if uniform else find_chip(program.mcpu).wave_size
    operands = [
        [
            np.array([row[index] >> start & 0xFFFFFFFF for row in rows], np.uint32).reshape(-1, lanes)
            for start in range(0, bits, 32)
        ]
        for index, bits in enumerate(widths)
    ]
    vgprs, sgprs = ([word for words in part for word in words] for part in (operands[uniform:], operands[:uniform]))
    returned = call(program, "f", vgprs, sgprs)
    words = [returned.vgpr(index)[:, :lanes].ravel().tolist() for index in range(len(operands[0]))]
    mask = (1 << widths[0]) - 1
    return [sum(word << 32 * index for index, word in enumerate(row)) & mask for row in zip(*words, strict=True)]


def hard_number(random: Random, bits: int) -> int:
    """Often of full length, and often beside a power of two."""
    length = bits if random.random() < 0.3 else random.randint(1, bits)
    edge = (1 << length) - random.randint(1, 3) if random.random() < 0.5 else (1 << length - 1) + random.randint(0, 2)
    return (edge if random.random() < 0.3 else random.getrandbits(length)) % (1 << bits)


def near_multiple(random: Random, bits: int, divisor: int) -> int:
    """A number of at most `bits` bits, at or beside a multiple of the divisor."""
    number = hard_number(random, bits) | (random.getrandbits(2) << bits >> 2 if random.random() < 0.5 else 0)
    near = number - number % divisor + random.choice((-1, 0, 0, 1, divisor - 1))
    return near if 0 <= near < 1 << bits else number
