"""Unrolled loops whose index sums may wrap. They run on memory at both ends of the index's range."""

import random

import numpy as np
import pytest
from support import kernel, opcodes

import wavec

G = "ptr addrspace(1)"
MIDDLE = 1 << 40
WORDS = 4096  # on each side of an index at which there is memory
WRAP = {"sext": 1 << 31, "zext": 1 << 32}
INDICES = {
    "adjacent": "%i{k} = add i32 %x, {k}",
    "falling": "%i{k} = add i32 %x, -{k}",
    "strided": "%p{k} = mul i32 %n, {k}\n%i{k} = add i32 %x, %p{k}",
    "rows": "%r{k} = add i32 %lane, {k}\n%p{k} = mul i32 %r{k}, %n\n%i{k} = add i32 %p{k}, %x",
    "shifted": "%r{k} = add i32 %n, {k}\n%p{k} = shl i32 %r{k}, 2\n%i{k} = add i32 %p{k}, %x",
    "twice unrolled": "%r{k} = add i32 %n, {high}\n%p{k} = add i32 %x, %r{k}\n%i{k} = add i32 %p{k}, {low}",
}
ADDRESS = "\n%e{k} = {extension} i32 %i{k} to i64\n%a{k} = getelementptr i32, " + G + " %data, i64 %e{k}\n"
LOAD = "%v{k} = load i32, " + G + " %a{k}\n"
HASH = "%t{k} = mul i32 %s{k}, 31\n%s{next} = xor i32 %t{k}, %v{k}\n"


def unrolled(trip, count=32, extension="sext"):
    return [trip.format(k=k, next=k + 1, high=k & -8, low=k & 7, extension=extension) for k in range(count)]


def source_of(trips, result="%s32"):
    start = f"%data = inttoptr i64 {MIDDLE} to {G}\n%s0 = xor i32 %lane, %n\n"
    return kernel(start + "".join(trips) + f"store i32 {result}, {G} %out\nret void")


def fresh_memory():
    words = np.random.default_rng(0).integers(0, 1 << 32, (4, 2 * WORDS), np.uint32)
    return {MIDDLE + 4 * (index - WORDS): row for index, row in zip((-(1 << 31), 0, 1 << 31, 1 << 32), words)}


def run(program, starts, n):
    out, memory = np.zeros(64, np.uint32), fresh_memory()
    args = [out, np.array(starts, np.int64).astype(np.uint32), np.int32(n)]
    counts = wavec.run(program, "k", grid=(1,), block=(64,), args=args, memory=memory)
    return np.concatenate([out, *memory.values()]), counts


def is_guarded(program):
    return any(name.startswith("s_cbranch") for name in opcodes(program))


def agrees_with_unoptimised(source, mcpu="gfx1100", extension="sext", spacing=1):
    program = wavec.compile(source, mcpu=mcpu, verify=True)
    plain = wavec.compile(source, mcpu=mcpu, opt_level=0)
    assert not is_guarded(plain)
    for distance, n in ((-3000, 3), (-70, 1), (-20, -3), (300, 2)):
        starts = WRAP[extension] + distance + spacing * np.arange(64)
        assert (run(program, starts, n)[0] == run(plain, starts, n)[0]).all(), (distance, n)
    return program


@pytest.mark.parametrize("extension", WRAP)
@pytest.mark.parametrize("index", INDICES)
def test_results_are_the_same_on_each_side_of_the_wrap_and_across_it(index, extension):
    source = source_of(unrolled(INDICES[index] + ADDRESS + LOAD + HASH, extension=extension))
    assert is_guarded(agrees_with_unoptimised(source, "gfx1100" if extension == "sext" else "gfx942", extension))


@pytest.mark.parametrize("extension", WRAP)
def test_the_last_index_that_does_not_wrap_takes_wide_loads_and_the_next_does_not(extension):
    source = source_of(unrolled(INDICES["adjacent"] + ADDRESS + LOAD + HASH, extension=extension))
    program = wavec.compile(source, mcpu="gfx900", verify=True)
    words = {base + 4 * place: int(word) for base, row in fresh_memory().items() for place, word in enumerate(row)}
    for last, wide_loads in ((WRAP[extension] - 1, 8), (WRAP[extension], 0)):
        starts = [0] * 63 + [last - 31]
        results, counts = run(program, starts, 0)
        expected = 63
        for index in range(last - 31, last + 1):
            expected = expected * 31 % 2**32 ^ words[MIDDLE + 4 * (index if index < WRAP[extension] else index - 2**32)]
        assert results[63] == expected
        assert counts.opcodes.get("global_load_dwordx4", 0) == wide_loads


def test_stores_keep_their_order_among_the_loads():
    store = "store i32 %s{next}, " + G + " %a{k}\n"
    source = source_of(unrolled(INDICES["strided"] + ADDRESS + LOAD + HASH + store))
    assert is_guarded(agrees_with_unoptimised(source, spacing=-1 << 32))


def test_loads_may_all_come_before_their_uses():
    source = source_of(unrolled(INDICES["strided"] + ADDRESS + LOAD) + unrolled(HASH))
    assert is_guarded(agrees_with_unoptimised(source))


def test_one_loop_may_follow_another():
    first = unrolled(INDICES["adjacent"] + ADDRESS + LOAD + HASH)
    second = unrolled(INDICES["strided"] + ADDRESS + LOAD + HASH.replace("xor", "sub"), 64)[32:]
    program = agrees_with_unoptimised(source_of(first + second, "%s64"))
    assert sum(count for name, count in opcodes(program).items() if name.startswith("s_cbranch")) == 4


def test_an_index_from_an_early_trip_may_be_used_afterwards():
    trips = [*unrolled(INDICES["adjacent"] + ADDRESS + LOAD + HASH), "%sum = xor i32 %s32, %i9\n"]
    assert is_guarded(agrees_with_unoptimised(source_of(trips, "%sum")))


@pytest.mark.parametrize(
    ("trip", "after"),
    [
        (INDICES["adjacent"].replace("add", "add nsw"), "%s32"),
        ("%p{k} = mul i32 %n, {k}\n%q{k} = and i32 %p{k}, 63\n%i{k} = add i32 %x, %q{k}", "%s32"),
        ("%p{k} = and i32 %s{k}, 63\n%i{k} = add i32 %x, %p{k}", "%s32"),
        (INDICES["adjacent"], "%v15"),
    ],
    ids=["cannot wrap", "not linear", "depends on a load", "a middle trip is used"],
)
def test_what_is_left_alone(trip, after):
    source = source_of([*unrolled(trip + ADDRESS + LOAD + HASH), f"%sum = add i32 %s32, {after}\n"], "%sum")
    assert not is_guarded(wavec.compile(source, mcpu="gfx1100", verify=True))


@pytest.mark.parametrize("seed", range(12))
def test_a_trip_that_differs_is_not_taken_for_the_others(seed):
    choose = random.Random(seed)
    trips = unrolled(choose.choice(list(INDICES.values())) + ADDRESS + LOAD + HASH)
    k = [0, 1, 15, 31][seed % 4]
    old, new = [(", 31\n%s", ", 33\n%s"), (f"mul i32 %s{k}", "mul i32 %x"), (f"i32 %i{k} to", "i32 %x to")][seed % 3]
    trips[k] = trips[k].replace(old, new)
    agrees_with_unoptimised(source_of(trips))
