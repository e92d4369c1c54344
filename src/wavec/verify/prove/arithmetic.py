"""Restates a bit-vector formula so that products and quotients need no circuits.

Both forms lose information, so they can prove a formula unsatisfiable but give no counterexample.
"""

import operator
from collections.abc import Callable, Iterator
from functools import reduce

import z3

from wavec.isa.semantics.algebra import Term as Bits
from wavec.isa.semantics.symbolic import uninterpreted
from wavec.verify.prove.abstraction import in_order

_DIVISIONS = (z3.Z3_OP_BUDIV, z3.Z3_OP_BUDIV_I, z3.Z3_OP_BUREM, z3.Z3_OP_BUREM_I)
_ORDERS: dict[int, tuple[Callable[[Bits, Bits], Bits], bool]] = {
    z3.Z3_OP_ULT: (operator.lt, False),
    z3.Z3_OP_ULEQ: (operator.le, False),
    z3.Z3_OP_UGT: (operator.gt, False),
    z3.Z3_OP_UGEQ: (operator.ge, False),
    z3.Z3_OP_SLT: (operator.lt, True),
    z3.Z3_OP_SLEQ: (operator.le, True),
    z3.Z3_OP_SGT: (operator.gt, True),
    z3.Z3_OP_SGEQ: (operator.ge, True),
}
_CONNECTIVES: dict[int, Callable[..., Bits]] = {
    z3.Z3_OP_AND: z3.And,
    z3.Z3_OP_OR: z3.Or,
    z3.Z3_OP_NOT: z3.Not,
    z3.Z3_OP_XOR: z3.Xor,
    z3.Z3_OP_IMPLIES: z3.Implies,
    z3.Z3_OP_ITE: z3.If,
    z3.Z3_OP_EQ: operator.eq,
    z3.Z3_OP_DISTINCT: z3.Distinct,
}


def _from_leaves_up(formula: Bits) -> Iterator[tuple[Bits, list[Bits]]]:
    seen, pending = set(), [(formula, None)]
    while pending:
        node, children = pending.pop()
        if children is not None:
            yield node, children
        elif node.get_id() not in seen:
            seen.add(node.get_id())
            children = node.children()
            pending += [(node, children), *((child, None) for child in children)]


def _rewritten(formula: Bits, rewrite: Callable[[Bits, list[Bits]], Bits]) -> Bits:
    done: dict[int, Bits] = {}
    for node, children in _from_leaves_up(formula):
        done[node.get_id()] = rewrite(node, [done[child.get_id()] for child in children])
    return done[formula.get_id()]


def with_unknown_products(formula: Bits) -> Bits:
    """For rules that only move a product or a quotient, or feed it equal operands."""

    def rewrite(node: Bits, args: list[Bits]) -> Bits:
        if node.kind() == z3.Z3_OP_BMUL and not any(map(z3.is_bv_value, args)):
            return uninterpreted("product", node.size(), *in_order(*args))
        if node.kind() in _DIVISIONS and not z3.is_bv_value(args[1]):
            return uninterpreted(node.decl().name(), node.size(), *args)
        return node.update(*args) if args else node

    return _rewritten(formula, rewrite)


def over_integers(formula: Bits) -> Bits:
    """Each bit vector becomes its unsigned value. What arithmetic cannot say becomes an unknown with bounds."""
    translation = _Translation()
    translated = _rewritten(formula, translation.translate)
    return z3.And(translated, *translation.bounds)


def _signed(x: Bits, width: int) -> Bits:
    return z3.If(x >= 1 << width - 1, x - (1 << width), x)


class _Translation:
    def __init__(self) -> None:
        self.bounds: list[Bits] = []

    def translate(self, node: Bits, args: list[Bits]) -> Bits:
        kind = node.kind()
        if kind in _CONNECTIVES:
            return _CONNECTIVES[kind](*args)
        if kind in _ORDERS:
            order, signed = _ORDERS[kind]
            return order(*(_signed(arg, node.arg(0).size()) if signed else arg for arg in args))
        if z3.is_bv_value(node):
            return z3.IntVal(node.as_long())
        if not z3.is_bv(node):
            return node
        exact = self._arithmetic(node, args, node.size())
        exact = self._bitwise(node, args, node.size()) if exact is None else exact
        return self._unknown(node) if exact is None else z3.simplify(exact)

    def _unknown(self, node: Bits) -> Bits:
        value = z3.Int(f"value {node.get_id()}")
        self.bounds += [value >= 0, value < 1 << node.size()]
        return value

    def _arithmetic(self, node: Bits, args: list[Bits], width: int) -> Bits:
        kind, modulus = node.kind(), 1 << width
        if kind == z3.Z3_OP_BADD:
            return z3.Sum(args) % modulus
        if kind == z3.Z3_OP_BSUB:
            return (args[0] - args[1]) % modulus
        if kind == z3.Z3_OP_BNEG:
            return -args[0] % modulus
        if kind == z3.Z3_OP_BMUL:
            return self._product(node, args) % modulus
        if kind in _DIVISIONS:
            is_quotient = kind in _DIVISIONS[:2]
            return z3.If(args[1] == 0, self._unknown(node), args[0] / args[1] if is_quotient else args[0] % args[1])
        if kind == z3.Z3_OP_ZERO_EXT:
            return args[0]
        if kind == z3.Z3_OP_SIGN_EXT:
            return _signed(args[0], node.arg(0).size()) % modulus
        if kind == z3.Z3_OP_EXTRACT:
            return args[0] / (1 << node.params()[1]) % modulus
        if kind == z3.Z3_OP_CONCAT:
            pieces = zip(args, node.children(), strict=True)
            return reduce(lambda high, piece: high * (1 << piece[1].size()) + piece[0], pieces, z3.IntVal(0))
        return None

    def _product(self, node: Bits, args: list[Bits]) -> Bits:
        """The solver does not bound products by itself."""
        used = [each.arg(0) if each.kind() == z3.Z3_OP_ZERO_EXT else each for each in node.children()]
        product = args[0] * args[1]
        self.bounds += [product >= 0, product <= ((1 << used[0].size()) - 1) * ((1 << used[1].size()) - 1)]
        return product

    def _bitwise(self, node: Bits, args: list[Bits], width: int) -> Bits:
        kind, modulus = node.kind(), 1 << width
        if kind == z3.Z3_OP_BNOT:
            return modulus - 1 - args[0]
        if kind in (z3.Z3_OP_BAND, z3.Z3_OP_BOR, z3.Z3_OP_BXOR):
            common = self._common_bits(args[0], args[1], width)
            return common if kind == z3.Z3_OP_BAND else args[0] + args[1] - (1 if kind == z3.Z3_OP_BOR else 2) * common
        shifts: dict[int, Callable[[int], Bits]] = {
            z3.Z3_OP_BSHL: lambda amount: args[0] * (1 << amount) % modulus,
            z3.Z3_OP_BLSHR: lambda amount: args[0] / (1 << amount),
            z3.Z3_OP_BASHR: lambda amount: _signed(args[0], width) / (1 << amount) % modulus,
        }
        if kind not in shifts:
            return None
        shift = shifts[kind]
        if z3.is_int_value(args[1]):
            return shift(min(args[1].as_long(), width))
        return reduce(lambda rest, amount: z3.If(args[1] == amount, shift(amount), rest), range(width), shift(width))

    def _common_bits(self, x: Bits, y: Bits, width: int) -> Bits:
        if z3.is_int_value(x):
            x, y = y, x
        if z3.is_int_value(y):
            mask = y.as_long()
            edges = [bit for bit in range(width + 1) if (mask ^ mask << 1) >> bit & 1]
            runs = zip(edges[0::2], edges[1::2], strict=True)
            return z3.Sum([z3.IntVal(0), *(x / (1 << low) % (1 << high - low) * (1 << low) for low, high in runs)])
        common = z3.Function("common bits", z3.IntSort(), z3.IntSort(), z3.IntSort())(x, y)
        self.bounds += [common >= 0, common <= x, common <= y, x + y - common < 1 << width]
        return common
