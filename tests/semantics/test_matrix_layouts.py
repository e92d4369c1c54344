"""Matrix instructions against products of whole matrices, with each layout spelled out from its manual."""

import numpy as np
import pytest
from opcode_calls import instruction_of

from wavec.isa.chips import find_chip
from wavec.isa.semantics import matrix_meaning

GENERATOR = np.random.default_rng(4)


def small(*shape):
    return GENERATOR.integers(-4, 5, shape)


def registers(matrix, dtype, items, lanes, place):
    """`place` gives the indices of the element that is this item of this lane."""
    by_lane = np.array([[matrix[place(item, lane)] for item in range(items)] for lane in range(lanes)], dtype)
    return by_lane.view(np.uint32).T[:, np.newaxis, :]


def multiply(mcpu, name, *sources, features="", **modifiers):
    chip = find_chip(mcpu, features)
    opcode = chip.opcode(name)
    return matrix_meaning(opcode, chip)(instruction_of(opcode, **modifiers), sources)


# Chip, opcode, (size, K, lanes), types of factor and result, k by item and lane, row of the result by item and lane.
DENSE = [
    ("gfx942", "v_mfma_f32_16x16x16_f16", (16, 16, 64), "f2 f4",
     lambda i, n: n // 16 * 4 + i, lambda i, n: n // 16 * 4 + i),
    ("gfx942", "v_mfma_f32_32x32x2_f32", (32, 2, 64), "f4 f4",
     lambda i, n: n // 32, lambda i, n: i // 4 * 8 + n // 32 * 4 + i % 4),
    ("gfx942", "v_mfma_i32_16x16x32_i8", (16, 32, 64), "i1 i4",
     lambda i, n: n // 16 * 8 + i, lambda i, n: n // 16 * 4 + i),
    ("gfx90a", "v_mfma_f64_16x16x4_f64", (16, 4, 64), "f8 f8",
     lambda i, n: n // 16, lambda i, n: 4 * i + n // 16),
    ("gfx1100", "v_wmma_f32_16x16x16_f16", (16, 16, 32), "f2 f4",
     lambda i, n: i, lambda i, n: 2 * i + n // 16),
    ("gfx1200", "v_wmma_f16_16x16x16_f16", (16, 16, 32), "f2 f2",
     lambda i, n: i // 4 * 8 + n // 16 * 4 + i % 4, lambda i, n: n // 16 * 8 + i),
    ("gfx1200", "v_wmma_f32_16x16x16_f16", (16, 16, 64), "f2 f4",
     lambda i, n: n // 16 * 4 + i, lambda i, n: (0, 8, 4, 12)[n // 16] + i),
]  # fmt: skip


@pytest.mark.parametrize(("mcpu", "name", "shape", "types", "k_of", "row_of"), DENSE, ids=[case[1] for case in DENSE])
def test_dense(mcpu, name, shape, types, k_of, row_of):
    (size, depth, lanes), (factor, result) = shape, types.split()
    a, b, c = small(size, depth), small(depth, size), small(size, size)
    items = depth if mcpu == "gfx1100" else size * depth // lanes
    factors = [registers(m, factor, items, lanes, lambda i, n: (n % size, k_of(i, n))) for m in (a, b.T)]
    before, after = (
        registers(m, result, size * size // lanes, lanes, lambda i, n: (row_of(i, n), n % size)) for m in (c, a @ b + c)
    )
    np.testing.assert_array_equal(multiply(mcpu, name, *factors, before, features=f"+wavefrontsize{lanes}"), after)


def test_blocks_and_the_broadcast_of_one():
    a, b, c = small(16, 4, 1), small(16, 1, 4), small(16, 4, 4)
    factors = [registers(m.reshape(64), "f4", 1, 64, lambda i, n: n) for m in (a, b)]
    product = np.repeat(a[1::4], 4, axis=0) @ b + c
    before, after = (registers(m, "f4", 4, 64, lambda i, n: (n // 4, i, n % 4)) for m in (c, product))
    result = multiply("gfx942", "v_mfma_f32_4x4x1_16b_f32", *factors, before, fields={"cbsz": 2, "abid": 1})
    np.testing.assert_array_equal(result, after)


def test_sparse():
    packed, b, c = small(16, 16), small(32, 16), small(16, 16)
    places = np.sort(GENERATOR.permuted(np.tile(np.arange(4), (16, 8, 1)), axis=2)[..., :2]).reshape(16, 16)
    a = np.zeros((16, 32), int)
    np.put_along_axis(a, places + np.arange(16) // 2 * 4, packed, axis=1)
    indices = [sum(int(places[n % 16, n // 16 * 4 + i]) << 2 * i for i in range(4)) << 16 for n in range(64)]
    before, after = (registers(m, "f4", 4, 64, lambda i, n: (n // 16 * 4 + i, n % 16)) for m in (c, a @ b + c))
    sources = [
        registers(packed, "f2", 4, 64, lambda i, n: (n % 16, n // 16 * 4 + i)),
        registers(b, "f2", 8, 64, lambda i, n: (n // 16 * 8 + i, n % 16)),
        np.array([[indices]], np.uint32),
    ]
    result = multiply("gfx942", "v_smfmac_f32_16x16x32_f16", *sources, before, fields={"abid": 2})
    np.testing.assert_array_equal(result, after)
