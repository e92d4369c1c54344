"""Whole algorithms against published results, which owe nothing to wavec's interpreter.

Random123's vectors are from its kat_vectors file (D. E. Shaw Research). SHA-512 follows FIPS 180-4.
"""

import hashlib
import random
from math import isqrt

import numpy as np
import pytest

import wavec

pytestmark = pytest.mark.parametrize("mcpu", ["gfx942", "gfx1100"])

# The first digits of pi. Random123's three inputs are all zeros, all ones, and these: the counter, then the key.
PI = "243f6a8885a308d313198a2e03707344a4093822299f31d0082efa98ec4e6c89"
RANDOM123 = {
    ("philox", 4, 32): [
        "6627e8d5 e169c58d bc57ac4c 9b00dbd8",
        "408f276d 41c83b0e a20bc7c6 6d5451fd",
        "d16cfe09 94fdcceb 5001e420 24126ea1",
    ],
    ("philox", 2, 64): [
        "ca00a0459843d731 66c24222c9a845b5",
        "65b021d60cd8310f 4d02f3222f86df20",
        "0a5e742c2997341c b0f883d38000de5d",
    ],
    ("threefry", 2, 32): ["6b200159 99ba4efe", "1cb996fc bb002be7", "c4923a9c 483df7a0"],
    ("threefry", 2, 64): [
        "c2b6e3a8c2c69865 6f81ed42f350084d",
        "e02cb7c4d95d277a d06633d0893b8b68",
        "263c7d30bb0f0af1 56be8361d3311526",
    ],
}
PHILOX_MULTIPLIERS = {32: [0xD2511F53, 0xCD9E8D57], 64: [0xD2B74407B1CE6E93]}
PHILOX_KEY_STEPS = {32: [0x9E3779B9, 0xBB67AE85], 64: [0x9E3779B97F4A7C15]}
THREEFRY_ROTATIONS = {32: [13, 15, 26, 6, 17, 29, 16, 24], 64: [16, 42, 12, 31, 16, 32, 24, 21]}
THREEFRY_PARITY = 0x1BD11BDAA9FC1A22


class Kernel:
    """Straight-line IR on words of one width. Each work-item turns its row of inputs into a row of outputs."""

    def __init__(self, bits):
        self.bits, self.type, self.lines = bits, f"i{bits}", []

    def value(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def fold(self, op, first, *others):
        for other in others:
            first = self.value(f"{op} {self.type} {first}, {other}")
        return first

    def rotate_left(self, x, count):
        return self.fold("or", self.fold("shl", x, count), self.fold("lshr", x, self.bits - count))

    def rotate_right(self, x, count):
        return self.value(f"call {self.type} @llvm.fshr({self.type} {x}, {self.type} {x}, {self.type} {count})")

    def halves_of_product(self, x, constant):
        wide = f"i{2 * self.bits}"
        product = self.value(f"mul {wide} {self.value(f'zext {self.type} {x} to {wide}')}, {constant}")
        upper = self.value(f"lshr {wide} {product}, {self.bits}")
        return [self.value(f"trunc {wide} {half} to {self.type}") for half in (upper, product)]

    def places(self, buffer, count):
        row = f"getelementptr [{count} x {self.type}], ptr addrspace(1) {buffer}, i32 %item"
        return [self.value(f"{row}, i32 {index}") for index in range(count)]

    def inputs(self, count):
        return [self.value(f"load {self.type}, ptr addrspace(1) {place}") for place in self.places("%in", count)]

    def run(self, results, rows, mcpu):
        """The rows go through the vector unit together, and the last also alone, which makes its work scalar."""
        for result, place in zip(results, self.places("%out", len(results))):
            self.lines.append(f"store {self.type} {result}, ptr addrspace(1) {place}")
        outputs = []
        for item, given in (("call i32 @llvm.amdgcn.workitem.id.x()", rows), ("add i32 0, 0", rows[-1:])):
            head = "define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in) {"
            program = wavec.compile("\n".join([head, f"%item = {item}", *self.lines, "ret void }"]), mcpu)
            out = np.zeros((len(given), len(results)), f"u{self.bits // 8}")
            wavec.run(program, "k", 1, len(given), [out, np.array(given, out.dtype)])
            outputs += out.tolist()
        return outputs


def words(data, bits):
    return np.frombuffer(data, f">u{bits // 8}").tolist()


def philox(k, count):
    """Ten rounds."""
    given = k.inputs(count + count // 2)
    state, key = given[:count], given[count:]
    for _ in range(10):
        products = [k.halves_of_product(x, m) for x, m in zip(state[::2], PHILOX_MULTIPLIERS[k.bits])]
        mixed = zip(reversed(products), state[1::2], key)
        state = [word for (upper, lower), odd, part in mixed for word in (k.fold("xor", upper, odd, part), lower)]
        key = [k.fold("add", part, step) for part, step in zip(key, PHILOX_KEY_STEPS[k.bits])]
    return state, len(given)


def threefry(k, count):
    """Twenty rounds on two words, with the key added before each fourth and after the last."""
    x, y, *key = k.inputs(2 * count)
    key.append(k.fold("xor", *key, THREEFRY_PARITY >> 64 - k.bits))
    for stage in range(6):
        x, y = k.fold("add", x, key[stage % 3]), k.fold("add", y, key[(stage + 1) % 3], stage)
        for rotation in THREEFRY_ROTATIONS[k.bits][stage % 2 * 4 :][:4] if stage < 5 else []:
            x = k.fold("add", x, y)
            y = k.fold("xor", k.rotate_left(y, rotation), x)
    return [x, y], 2 * count


@pytest.mark.parametrize(("name", "count", "bits"), RANDOM123)
def test_random123(mcpu, name, count, bits):
    k = Kernel(bits)
    results, inputs = {"philox": philox, "threefry": threefry}[name](k, count)
    rows = [words(bytes.fromhex(digits), bits)[:inputs] for digits in ("00" * 32, "ff" * 32, PI)]
    published = [words(bytes.fromhex(line), bits) for line in RANDOM123[name, count, bits]]
    assert k.run(results, rows, mcpu) == published + published[-1:]


def fraction_of_root(number, degree):
    """Its first 64 bits."""
    root = 0
    for bit in reversed(range(72)):
        if (root | 1 << bit) ** degree <= number << 64 * degree:
            root |= 1 << bit
    return root % (1 << 64)


def sha512_block(k):
    def sigma(x, *rotations, shift=0):
        shifted = [k.fold("lshr", x, shift)] if shift else []
        return k.fold("xor", *[k.rotate_right(x, count) for count in rotations], *shifted)

    primes = [n for n in range(2, 410) if all(n % d for d in range(2, isqrt(n) + 1))]
    w = k.inputs(16)
    a, b, c, d, e, f, g, h = start = [fraction_of_root(prime, 2) for prime in primes[:8]]
    for t, prime in enumerate(primes):
        if t >= 16:
            w.append(k.fold("add", sigma(w[-2], 19, 61, shift=6), w[-7], sigma(w[-15], 1, 8, shift=7), w[-16]))
        choice = k.fold("xor", k.fold("and", e, f), k.fold("and", k.fold("xor", e, -1), g))
        majority = k.fold("xor", k.fold("and", a, b), k.fold("and", a, c), k.fold("and", b, c))
        step = k.fold("add", h, sigma(e, 14, 18, 41), choice, fraction_of_root(prime, 3), w[t])
        new_a, new_e = k.fold("add", step, sigma(a, 28, 34, 39), majority), k.fold("add", d, step)
        a, b, c, d, e, f, g, h = new_a, a, b, c, new_e, e, f, g
    return [k.fold("add", word, first) for word, first in zip((a, b, c, d, e, f, g, h), start)]


def test_sha512(mcpu):
    messages = [random.Random(size).randbytes(size) for size in range(0, 112, 3)] + [b"abc"]
    blocks = [(message + b"\x80").ljust(112, b"\0") + (8 * len(message)).to_bytes(16) for message in messages]
    digests = [words(hashlib.sha512(message).digest(), 64) for message in messages]
    k = Kernel(64)
    assert k.run(sha512_block(k), [words(block, 64) for block in blocks], mcpu) == digests + digests[-1:]
