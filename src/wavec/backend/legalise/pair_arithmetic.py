"""Prepares multiplies and divisions for the legaliser, which sees one value at a time, by how they are used together.

The values made here stand in no block; the legaliser lowers each where it is used.
"""

from wavec.backend.legalise.costs import Costs
from wavec.backend.legalise.divide import HAS_QUOTIENT
from wavec.backend.legalise.magic import inverse
from wavec.backend.legalise.residues import has_piece_sum
from wavec.facts.fold import trailing_zeros
from wavec.facts.known_bits import maximum, sign_bits
from wavec.ir import ops
from wavec.ir.module import Function
from wavec.ir.types import I32, INTEGER, VECTOR, Type, integer
from wavec.ir.values import SCALAR, Block, Value, constant
from wavec.isa.chips import Chip

_Key = tuple[object, object]


def pair_arithmetic(function: Function, chip: Chip) -> None:
    quotients: set[_Key] = set()
    remainders: list[Value] = []
    for block in function.blocks:
        products: list[Value] = []
        for value in block.values:
            op = value.op
            if op > ops.SMULH or op < ops.MUL:
                continue
            if op == ops.MUL or op >= ops.UMULH:
                products.append(value)
            elif op <= ops.SDIV:
                quotients.add(_key(value.args[0], value.args[1]))
            elif op <= ops.SREM:
                remainders.append(value)
        if len(products) > 1:
            _join_halves(products)
        if any(product.type.bits > 32 and (product.uses > 1 or product.type.kind == VECTOR) for product in products):
            _copy_products_into_sums(block, chip)
    for value in remainders:
        value.imm = HAS_QUOTIENT if _key(value.args[0], value.args[1]) in quotients else 0
    if remainders:
        _test_divisibility(function, chip)


def _key(x: Value, y: Value) -> _Key:
    return x.imm if x.op == ops.CONST else x, y.imm if y.op == ops.CONST else y


def _made(op: int, type: Type, args: list[Value], like: Value) -> Value:
    value = Value(op, type, args, 0, 0, like.position)
    value.level = like.level
    return value


def _join_halves(products: list[Value]) -> None:
    """Where both halves of a product are computed apart, make each a part of the whole, which is then shared."""
    extensions: dict[_Key, int] = {}
    for value in products:
        x, y = value.args[0], value.args[1]
        if value.op != ops.MUL:
            extensions[_key(x, y)] = ops.ZEXT if value.op == ops.UMULH else ops.SEXT
        elif x.op in (ops.ZEXT, ops.SEXT) and y.op in (x.op, ops.CONST) and x.type.bits == 2 * x.args[0].type.bits:
            extensions[_key(x.args[0], y if y.op == ops.CONST else y.args[0])] = x.op
    for value in products if extensions else []:
        x, y, type = value.args[0], value.args[1], value.type
        extension = extensions.get(_key(x, y), extensions.get(_key(y, x), 0))
        if extension == 0 or type.kind != INTEGER or type.bits & 31:
            continue
        if value.op != ops.MUL:
            extension = ops.ZEXT if value.op == ops.UMULH else ops.SEXT
        double = integer(2 * type.bits)
        whole = _made(ops.MUL, double, [_made(extension, double, [side], value) for side in (x, y)], value)
        if value.op != ops.MUL:
            whole = _made(ops.LSHR, double, [whole, constant(double, type.bits)], value)
        value.op, value.args, value.flags = ops.TRUNC, [whole], 0


def _copy_products_into_sums(block: Block, chip: Chip) -> None:
    """Give each sum its own copy of a product where that is cheaper than adding, so that the rules fold it in."""
    users: dict[Value, list[Value]] = {}
    for value in block.values:
        if value.op == ops.ADD or value.op == ops.CARRY:
            for arg in value.args:
                if arg.op == ops.MUL and arg.block is block and arg.type.scalar.bits > 32:
                    users.setdefault(arg, []).append(value)
    for product, sums in users.items():
        if product.uses > 1 and not _pays_to_repeat(product, sums, chip):
            continue
        for user in sums:
            if user.op == ops.UMAD or product not in user.args:
                continue
            place = user.args.index(product)
            if user.type.kind == VECTOR:  # rules match only scalars
                user.op, user.args = ops.UMAD, [*product.args, user.args[1 - place]]
            else:
                copy = user.args[place] = _made(ops.MUL, product.type, product.args.copy(), product)
                copy.block, copy.uses = block, 1


def _pays_to_repeat(product: Value, users: list[Value], chip: Chip) -> bool:
    """A sum that is not folded costs two adds. A sum and its carry are one instruction."""
    if product.type.scalar.bits > 64:
        return False
    x, y = product.args[0], product.args[1]
    cost = Costs(chip, False).mad
    if (maximum(x) | maximum(y)) >> 32 and min(sign_bits(x), sign_bits(y)) <= product.type.bits - 32:
        cost = cost + 1 if chip.needs_aligned_vgprs else 3 * cost  # the former shares the upper products
    sums = max(1, len([user for user in users if user.op == ops.ADD]))
    repeats = sums - 1 + int(product.uses > len(users))
    return repeats * cost <= 2 * sums


def _test_divisibility(function: Function, chip: Chip) -> None:
    for block in function.blocks:
        for value in block.values:
            if value.op != ops.EQ and value.op != ops.NE:
                continue
            rest, wanted = value.args[0], value.args[1]
            is_remainder = rest.op in (ops.UREM, ops.SREM) and rest.uses == 1 and rest.imm != HAS_QUOTIENT
            if is_remainder and wanted.op == ops.CONST and rest.args[1].op == ops.CONST:
                _compare_without_dividing(value, rest, wanted.imm, chip)


def _compare_without_dividing(test: Value, rest: Value, wanted: int, chip: Chip) -> None:
    """Multiplying by the inverse maps the multiples of an odd number to their quotients, and the rest beyond them.

    A rotation does the same for a power of two.
    """
    x, type, is_signed = rest.args[0], rest.type, rest.op == ops.SREM
    divisor = rest.args[1].imm
    if is_signed:
        divisor = min(divisor, -divisor & type.mask)
    elif type.bits > 32 and (maximum(x) | divisor) >> 32 == 0:
        x, type = _made(ops.TRUNC, I32, [x], rest), I32
    if divisor.bit_count() <= 1 or wanted >= divisor or (is_signed and wanted) or type.bits not in (32, 64):
        return
    if not is_signed and type.bits == 64 and has_piece_sum(chip, divisor, 64, x.level == SCALAR):
        return
    twos = trailing_zeros(divisor, type.bits)
    factor = inverse(divisor >> twos, type.bits)
    negatives = (type.mask >> 1) // divisor if is_signed else 0  # how many of the multiples are
    last = 2 * negatives if is_signed else (type.mask - wanted) // divisor
    mapped = _made(ops.MUL, type, [x, constant(type, factor)], rest)
    mapped = _made(ops.ADD, type, [mapped, constant(type, (negatives << twos) - wanted * factor)], rest)
    if twos:
        mapped = _made(ops.FSHR, type, [mapped, mapped, constant(type, twos)], rest)
    if test.op == ops.EQ:
        test.op, test.args = ops.ULE, [mapped, constant(type, last)]
    else:
        test.op, test.args = ops.ULT, [constant(type, last), mapped]
