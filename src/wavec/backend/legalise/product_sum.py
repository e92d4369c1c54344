"""Sums of products of words, added up column by column.

A column's products run through one chain of 64-bit multiply-adds, whose carries are counted two columns up.
Upper bounds are kept throughout, so that no carry is taken that cannot happen.
"""

from wavec.backend.legalise.costs import NARROW_BITS, Costs
from wavec.backend.legalise.integers import chain
from wavec.backend.legalise.lowering import Lowering
from wavec.backend.legalise.parts import joined, native, words_of
from wavec.facts.known_bits import at_most, maximum, sign_bits
from wavec.ir import ops
from wavec.ir.types import I1, I32, I64
from wavec.ir.values import SCALAR, Value
from wavec.native import Final, final
from wavec.optimise.builder import boolean, word

_WORD: Final = (1 << 32) - 1
_PAIR: Final = (1 << 64) - 1


@final
class _Product:
    def __init__(self, x: Value, y: Value, is_signed: bool) -> None:
        self.x, self.y = (y, x) if x.op == ops.CONST else (x, y)
        self.is_signed = is_signed
        self.bound = maximum(x) * maximum(y)


@final
class _Column:
    def __init__(self) -> None:
        self.terms: list[Value] = []
        self.products: list[_Product] = []
        self.total = word(0)
        self.bound = 0  # of the total, once the carries are in it
        self.reach = 0  # bounds what has been added to the sum in this column and, once it is reached, below it
        self.counted = word(0)  # the carries into the column, but for the last
        self.carry = boolean(False)


@final
class ProductSum:
    """Modulo 2 ** bits; the rest of the last word may hold anything."""

    def __init__(self, b: Lowering, bits: int) -> None:
        self.b = b
        self.bits = bits
        self.columns = [_Column() for _ in range((bits + 31) >> 5)]
        self.bound = 0
        self.wraps = False  # some term is negative, so `bound` says nothing
        self.level = SCALAR
        self.term_count = 0
        self.masked: dict[Value, int] = {}  # constants that count where a word is all ones
        self.subtracted: list[list[Value]] = []

    def add(self, words: list[Value], column: int = 0) -> None:
        for index in range(min(len(words), len(self.columns) - column)):
            part = words[index]
            if maximum(part):
                self.columns[column + index].terms.append(part)
                self.bound += maximum(part) << 32 * (column + index)
                self.level = max(self.level, part.level)
                self.term_count += 1

    def add_where(self, mask: Value, number: int) -> None:
        """`mask` is a word of zeros or of ones."""
        self.masked[mask] = self.masked.get(mask, 0) + number
        self.wraps = True

    def add_word_product(self, x: Value, y: Value, column: int, is_signed: bool = False) -> None:
        """A signed one must lie in the last two columns."""
        product = _Product(x, y, is_signed)
        if column < len(self.columns) and product.bound:
            self.columns[column].products.append(product)
            self.bound += product.bound << 32 * column
            self.wraps = self.wraps or is_signed
            self.level = max(self.level, x.level, y.level)
            self.term_count += 1

    def add_product(self, x: list[Value], y: list[Value], x_is_signed: bool = False, y_is_signed: bool = False) -> None:
        """If either is signed, the sum may have no more words than the two together."""
        tops_are_signed = (
            (x_is_signed or y_is_signed)
            and len(x) + len(y) == len(self.columns)
            and (x_is_signed or maximum(x[-1]) >> 31 == 0)
            and (y_is_signed or maximum(y[-1]) >> 31 == 0)
        )
        for i in range(len(x)):
            for j in range(len(y)):
                self.add_word_product(x[i], y[j], i + j, tops_are_signed and i + j == len(self.columns) - 2)
        if x_is_signed:
            self._correct_sign(x, y[:-1] if tops_are_signed else y)
        if y_is_signed:
            self._correct_sign(y, x[:-1] if tops_are_signed else x)

    def _correct_sign(self, factor: list[Value], other: list[Value]) -> None:
        """Read as unsigned, a negative factor is too great by one unit of the column above it."""
        b, column = self.b, len(factor)
        if not other or column >= len(self.columns):
            return
        sign = b.with_constant(ops.ASHR, factor[-1], 31)
        if all(part.op == ops.CONST for part in other):
            self.add_where(sign, -sum([part.imm << 32 * (column + index) for index, part in enumerate(other)]))
        else:
            self.subtracted.append([word(0)] * column + [b.binary(ops.AND, part, sign) for part in other])
            self.wraps = True

    def words(self) -> list[Value]:
        b, count = self.b, len(self.columns)
        for mask, number in self.masked.items():
            self.add([b.with_constant(ops.AND, mask, number >> 32 * index) for index in range(count)])
        if not self.wraps:
            del self.columns[max(1, (self.bound.bit_length() + 31) >> 5) :]
        last = len(self.columns) - 1
        for index in range(last):
            self._split_products(index)
        self._add_terms()
        # Where carries reach the last column, they and the chain below it can finish the sum in place.
        if last > 2:
            self._multiply_in_last_column()
        for index in range(last):
            self._accumulate(index)
        self._take_carries(last)
        self._multiply_in_last_column()
        total = [column.total for column in self.columns]
        if not self.wraps:
            at_most(total[last], self.bound >> 32 * last)
        for row in self.subtracted:
            total = chain(b, True, total, row + [word(0)] * count, boolean(False))[:-1]
        return total + [word(0)] * (count - len(total))

    def _split_products(self, index: int) -> None:
        """Turn the products that are cheaper without a multiply-add into plain terms."""
        b, column = self.b, self.columns[index]
        kept: list[_Product] = []
        for product in column.products:
            if self._suits_multiply_add(product):
                kept.append(product)
                continue
            column.terms.append(b.binary(ops.MUL, product.x, product.y))
            if product.is_signed and sign_bits(product.x) + sign_bits(product.y) > 33:
                high = b.with_constant(ops.ASHR, column.terms[-1], 31)
            else:
                high = b.binary(ops.SMULH if product.is_signed else ops.UMULH, product.x, product.y)
            if maximum(high):
                self.columns[index + 1].terms.append(high)
        column.products = kept

    def _suits_multiply_add(self, product: _Product) -> bool:
        x, y = product.x, product.y
        if x.op == ops.CONST:
            return False
        costs = Costs(self.b.chip, x.level == SCALAR and y.level == SCALAR)
        if product.is_signed:
            bits = 33 - min(sign_bits(x), sign_bits(y))
        else:
            bits = (maximum(x) | maximum(y)).bit_length()
        if y.op == ops.CONST and y.imm.bit_count() == 1 and not product.is_signed:
            apart = 0 if y.imm == 1 else 1
        else:
            apart = costs.low_product(bits) + (costs.high_product(bits) if product.bound > _WORD else 0)
        if self.term_count > 1:
            apart += 2
        if not costs.is_scalar:
            return costs.mad <= apart
        # Scalar factors stay on their unit, unless vector adds would follow that take longer than all of it.
        return costs.mad < apart - 1 or (self.level != SCALAR and Costs(self.b.chip, False).mad < 2)

    def _add_terms(self) -> None:
        """A row at a time, so that only one carry is live: the scalar unit has no more."""
        columns = self.columns
        total = [word(0)] * len(columns)
        for row in range(max([len(column.terms) for column in columns])):
            words = [column.terms[row] if row < len(column.terms) else word(0) for column in columns]
            total = chain(self.b, False, total, words, boolean(False))[:-1] if row else words
        for index, column in enumerate(columns):
            column.total, column.bound = total[index], maximum(total[index])
            column.reach = column.bound << 32 * index

    def _accumulate(self, index: int) -> None:
        b, low, high = self.b, self.columns[index], self.columns[index + 1]
        self._take_carries(index)
        high.reach += low.reach
        if not low.products:
            return
        self._take_carries(index + 1)
        total, bound = joined(b, [low.total, high.total]), low.bound + (high.bound << 32)
        for product in sorted(low.products, key=_bound_of):
            args = [product.x, product.y, total]
            total = native(b, ops.SMAD if product.is_signed else ops.UMAD, I64, args)
            high.reach += product.bound << 32 * index
            bound = min(bound + product.bound, high.reach >> 32 * index)
            if bound > _PAIR and index + 2 < len(self.columns):
                self._carry_into(index + 2, native(b, ops.UMAD_CARRY, I1, args))
            bound = min(bound, _PAIR)
        low.total, high.total = words_of(b, total)
        high.bound = bound >> 32

    def _carry_into(self, index: int, carry: Value) -> None:
        column = self.columns[index]
        column.counted = self.b.make(ops.ADDC, I32, [column.counted, word(0), column.carry])
        column.carry = carry
        column.bound += 1

    def _take_carries(self, index: int) -> None:
        b, column = self.b, self.columns[index]
        if maximum(column.carry) or maximum(column.counted):
            args = [column.total, column.counted, column.carry]
            column.total = b.make(ops.ADDC, I32, args.copy())
            if column.bound > _WORD and index + 1 < len(self.columns):
                self._carry_into(index + 1, b.make(ops.CARRY, I1, args))
            column.counted, column.carry = word(0), boolean(False)
        column.bound = min(column.bound, _WORD)

    def _multiply_in_last_column(self) -> None:
        """Only low words count here. Selection joins each multiply with its add where that pays."""
        b, last = self.b, len(self.columns) - 1
        column = self.columns[last]
        terms = [low_product(b, product.x, product.y, self.bits - 32 * last) for product in column.products]
        # The total is the upper word of a pair, so it cannot start another where pairs are aligned.
        terms.insert(len(terms) if b.chip.needs_aligned_vgprs else 0, column.total)
        column.total, column.products = terms[0], []
        for term in terms[1:]:
            column.total = b.binary(ops.ADD, column.total, term)


def _bound_of(product: _Product) -> int:
    return product.bound


def low_product(b: Lowering, x: Value, y: Value, bits: int) -> Value:
    """A word whose lowest `bits` are those of the product. Masks let selection choose the 24-bit multiply."""
    is_shift = y.op == ops.CONST and y.imm.bit_count() == 1
    if bits <= NARROW_BITS and not is_shift and max(x.level, y.level) != SCALAR:
        x, y = b.with_constant(ops.AND, x, (1 << NARROW_BITS) - 1), b.with_constant(ops.AND, y, (1 << NARROW_BITS) - 1)
    return b.binary(ops.MUL, x, y)
