"""Compile Triton kernels with wavec ahead of time, and run them on numpy arrays. Usage: with_triton.py [CHIP]"""

import sys

import numpy as np
import triton
import triton.language as tl
from triton.compiler import ASTSource

from wavec.integrations.triton import install, run, target


@triton.jit
def softmax(out, x, n, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    row = tl.program_id(0) * n + columns
    values = tl.load(x + row, columns < n, -float("inf"))
    powers = tl.exp(values - tl.max(values, 0))
    tl.store(out + row, powers / tl.sum(powers, 0), columns < n)


@triton.jit
def matmul(c, a, b, n, k, BLOCK: tl.constexpr):
    steps = tl.arange(0, BLOCK)
    rows, columns = tl.program_id(0) * BLOCK + steps, tl.program_id(1) * BLOCK + steps
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for start in range(0, k, BLOCK):
        inner = start + steps
        left = tl.load(a + rows[:, None] * k + inner[None, :], inner[None, :] < k, 0.0)
        right = tl.load(b + inner[:, None] * n + columns[None, :], inner[:, None] < k, 0.0)
        total = tl.dot(left, right, total)
    tl.store(c + rows[:, None] * n + columns[None, :], total)


@triton.jit
def attention(out, q, k, v, keys, scale, BLOCK: tl.constexpr):
    """Heads are BLOCK wide. The softmax is taken a tile of keys at a time."""
    tile = tl.arange(0, BLOCK)[:, None] * BLOCK + tl.arange(0, BLOCK)[None, :]
    own = tl.program_id(0) * BLOCK * BLOCK + tile
    queries = tl.load(q + own)
    peak = tl.full((BLOCK,), -float("inf"), tl.float32)
    weight = tl.zeros((BLOCK,), tl.float32)
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for start in range(0, keys * BLOCK, BLOCK * BLOCK):
        scores = tl.dot(queries, tl.trans(tl.load(k + start + tile))) * scale
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        powers, decay = tl.exp(scores - new_peak[:, None]), tl.exp(peak - new_peak)
        total = tl.dot(powers.to(tl.float16), tl.load(v + start + tile), total * decay[:, None])
        peak, weight = new_peak, weight * decay + tl.sum(powers, 1)
    tl.store(out + own, total / weight[:, None])


def build(kernel, types, block):
    signature = dict(zip(kernel.arg_names, [*types.split(), "constexpr"]))
    return triton.compile(ASTSource(kernel, signature, {"BLOCK": block}), target=target(mcpu))


def numpy_softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def compare(name, got, wanted, tolerance):
    np.testing.assert_allclose(got, wanted, atol=tolerance)
    print(f"{name} on {mcpu} differs from numpy by at most {abs(got - wanted).max():.1e}")


install()
mcpu = sys.argv[1] if len(sys.argv) > 1 else "gfx942"
normal = np.random.default_rng(0).standard_normal

x, out = normal((8, 300), np.float32), np.empty((8, 300), np.float32)
run(build(softmax, "*fp32 *fp32 i32", 512), (8,), out, x, 300)
compare("softmax", out, numpy_softmax(x), 1e-6)

a, b, c = normal((64, 80)).astype(np.half), normal((80, 96)).astype(np.half), np.empty((64, 96), np.float32)
run(build(matmul, "*fp32 *fp16 *fp16 i32 i32", 32), (2, 3), c, a, b, 96, 80)
compare("matmul", c, a.astype(float) @ b, 1e-4)

(q, k, v), out = normal((3, 96, 32)).astype(np.half), np.empty((96, 32), np.float32)
run(build(attention, "*fp32 *fp16 *fp16 *fp16 i32 fp32", 32), (3,), out, q, k, v, 96, 32**-0.5)
compare("attention", out, numpy_softmax(q.astype(float) @ k.T * 32**-0.5) @ v, 2e-3)
