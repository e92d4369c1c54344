"""Measures the error of compiled float operations on the emulator."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np

import wavec
from wavec.ir.types import Type
from wavec.isa.semantics.transcendental import FUNCTIONS
from wavec.verify.edge_values import pool
from wavec.verify.interpreter.data import Array
from wavec.verify.interpreter.formats import DOUBLE, Format

_BLOCK = 256
_ALMOST_HALF_ULP = 0.99 * 2.0**-24


@dataclass(frozen=True)
class Operation:
    """`body` is IR that makes %r from %x and perhaps %y, with T for their type."""

    body: str
    reference: Callable[..., Array]
    span: float = 4.0  # half of the arguments are spread evenly up to this size
    only_in_span: bool = False  # larger finite arguments are not judged
    is_absolute: bool = False  # errors are in units of the last place of 1

    @property
    def arity(self) -> int:
        return 2 if "%y" in self.body else 1


def run_lanes(body: str, types: Sequence[Type], inputs: Sequence[Array], mcpu: str, **options: Any) -> Array:
    """The bits of %r for each row of %x, %y and %z. `types` lists the result's first; none is wider than 64 bits."""
    names = ["r", "x", "y", "z"][: len(types)]
    places = [f"%at.{name} = getelementptr i64, ptr addrspace(1) %all.{name}, i32 %index" for name in names]
    loads = [f"%{name} = load {type.name}, ptr addrspace(1) %at.{name}" for name, type in zip(names[1:], types[1:])]
    lines = [
        f"define amdgpu_kernel void @k({', '.join(f'ptr addrspace(1) %all.{name}' for name in names)}) {{",
        "%lane = call i32 @llvm.amdgcn.workitem.id.x()",
        "%group = call i32 @llvm.amdgcn.workgroup.id.x()",
        f"%start = mul i32 %group, {_BLOCK}",
        "%index = add i32 %start, %lane",
        *places,
        *loads,
        body,
        f"store {types[0].name} %r, ptr addrspace(1) %at.r",
        "ret void\n}\n!0 = !{float 1.0}\n!1 = !{float 2.5}",
    ]
    program = wavec.compile("\n".join(lines), mcpu=mcpu, verify=True, **options)
    count = len(inputs[0])
    groups = -(-count // _BLOCK)
    results = np.zeros(groups * _BLOCK, np.uint64)
    columns = [np.resize(column.astype(np.uint64), len(results)) for column in inputs]
    wavec.run(program, "k", grid=(groups,), block=(_BLOCK,), args=[results, *columns])
    return results[:count]


@contextmanager
def imprecise_hardware() -> Iterator[None]:
    """Puts the emulator's approximate functions off by up to one float ULP, up or down as the argument's bits say."""

    def skewed(function: Callable[[Array], Array], x: Array) -> Array:
        exact = function(x)
        direction = (x.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(63)) * 2.0 - 1
        mantissa, exponent = np.frexp(exact)
        # No division by Newton's iteration is right unless the reciprocal just above a power of two is.
        is_moved = np.isfinite(exact) & (np.abs(mantissa) > 0.5 + 2.0**-24)
        moved: Array = exact + is_moved * np.ldexp(direction * _ALMOST_HALF_ULP / 2, exponent)
        return np.where(is_moved, moved, exact)

    with patch.dict(FUNCTIONS, {name: partial(skewed, function) for name, function in FUNCTIONS.items()}):
        yield


def arguments(format: Format, count: int, seed: int, span: float = 4.0) -> Array:
    """Edge values, random bits, and numbers of ordinary size."""
    random = np.random.default_rng(seed)
    edges = random.choice(pool(format.type, "edge"), count // 4)
    bits = random.integers(0, 2 * format.sign - 1, count // 4, np.uint64, endpoint=True)
    ordinary = format.encode(random.uniform(-1, 1, count - 2 * (count // 4)) * span)
    return random.permutation(np.concatenate([edges, bits, ordinary]))


def errors(format: Format, bits: Array, exact: Array) -> Array:
    """In ULP; 0 where the result is the exact one correctly rounded, and infinite for a wrong zero sign or NaN."""
    found, nearest = format.decode(bits), format.rounded(exact.astype(np.float64))
    beyond = np.longdouble(format.largest) + format.ulp(np.array(format.largest))
    distance = np.abs(np.clip(found, -beyond, beyond) - np.clip(exact, -beyond, beyond)) / format.ulp(nearest)
    is_wrong = np.isnan(distance) | ((found == 0) & (exact == 0))
    is_right = (format.encode(nearest) == bits) | (np.isnan(found) & np.isnan(nearest))
    return np.asarray(np.where(is_right, 0.0, np.where(is_wrong, np.inf, distance)), np.float64)


def worst_error(operation: Operation, format: Format, mcpu: str, count: int, flushes: bool = False) -> float:
    """With `flushes`, or `afn`, only what has normal arguments, reciprocals and results is judged."""
    with np.errstate(all="ignore"), imprecise_hardware():
        inputs = [arguments(format, count, seed, operation.span) for seed in range(operation.arity)]
        body, types = operation.body.replace("T", format.type.name), [format.type] * (operation.arity + 1)
        bits = run_lanes(body, types, inputs, mcpu, denormal_fp_math="preserve-sign" if flushes else "ieee")
        numbers = [format.decode(column) * 1 for column in inputs]  # the product is never a signalling NaN
        exact = operation.reference(*numbers)
        found = errors(format, bits, exact)
        if format is DOUBLE:  # numpy's own result may be the one that is off
            precise = operation.reference(*[column.astype(np.longdouble) for column in numbers])
            found = np.where(found > 0, errors(format, bits, precise), 0.0)
        if operation.is_absolute:
            found = np.where(np.isfinite(exact), np.abs(format.decode(bits) - exact) * 2.0**format.fraction_bits, found)
        sizes = np.abs([*numbers, exact])
        if operation.only_in_span:
            found[((sizes[:-1] > operation.span) & np.isfinite(sizes[:-1])).any(axis=0)] = 0
        if "afn" in body or "arcp" in body:
            found = found[((sizes > format.min_normal) & (sizes < 1 / format.min_normal)).all(axis=0)]
        elif flushes:
            found = found[~((sizes > 0) & (sizes <= format.min_normal)).any(axis=0)]
    return float(found.max())
