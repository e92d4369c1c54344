"""Runs a compiled function of integers on many operands at once, and makes operands that are hard to divide."""

from __future__ import annotations

from collections.abc import Sequence
from random import Random

import numpy as np

from wavec.emulator.functions import call
from wavec.program import Program


def results_of(
    program: Program, name: str, widths: Sequence[int], result: int, rows: Sequence[Sequence[int]]
) -> list[int]:
    """One result for each row of operands, which go in vector registers. There must be whole waves of rows."""
    lanes = program.chip.wave_size
    words = [
        np.array([row[index] >> start & 0xFFFFFFFF for row in rows], np.uint32).reshape(-1, lanes)
        for index, bits in enumerate(widths)
        for start in range(0, bits, 32)
    ]
    returned = call(program, name, words)
    total = sum(returned.vgpr(start >> 5).ravel().astype(object) << start for start in range(0, result, 32))
    return [int(number) & (1 << result) - 1 for number in np.ravel(total)]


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
