"""Longer patterns, as front ends and libraries spell them: multi-word arithmetic, halves of words, conditions."""

from wavec.ir import types
from wavec.ir.types import BF16, F16, F32, I1, I16, I32, I64, Type, integer, vector
from wavec.verify.generator.expressions import Expressions
from wavec.verify.generator.writer import Operand, number, real


class Idioms(Expressions):
    def idiom(self) -> None:
        self.wants_uniform = self.chance(0.3)
        idioms = (self._limb_sum, self._limb_sum, self._limb_product, self._halves, self._bit_fields, self._dot)
        self.random.choice((*idioms, self._through_narrow_float))()

    def _limbs(self, count: int, type: Type) -> list[Operand]:
        return [self.pick(type) if self.chance(0.85) else self.constant(type) for _ in range(count)]

    def _limb_sum(self) -> None:
        type, name = self.random.choice((I32, I32, I64, I16)), self.random.choice(("add", "add", "sub"))
        count, spellings = self.random.randint(2, 4), (self._link_widened, self._link_compared, self._link_selected)
        link, carry = self.random.choice(spellings), number(type, 0)
        for a, b in zip(self._limbs(count, type), self._limbs(count, type)):
            link = self.random.choice(spellings) if self.chance(0.15) else link
            total, carry = link(name, a, b, carry)
            self.keep(total)
        self.keep(carry)

    def _link_widened(self, name: str, a: Operand, b: Operand, carry: Operand) -> tuple[Operand, Operand]:
        wide = integer(2 * a.type.bits)
        terms = [self.resize(b, wide), self.resize(carry, wide, self.chance(0.05))]
        self.random.shuffle(terms)
        total = self.binary(name, self.binary(name, self.resize(a, wide), terms[0]), terms[1])
        high = self.binary("lshr", total, a.type.bits if name == "add" else wide.bits - 1)
        return self.resize(total, a.type), self.resize(high, a.type)

    def _link_compared(self, name: str, a: Operand, b: Operand, carry: Operand) -> tuple[Operand, Operand]:
        partial, first = self._with_carry(name, a, b)
        total, second = self._with_carry(name, partial, carry)
        if self.chance(0.5):
            return total, self.binary("add", self.resize(first, a.type), self.resize(second, a.type))
        return total, self.resize(self.binary(self.random.choice(("or", "or", "xor")), first, second), a.type)

    def _link_selected(self, name: str, a: Operand, b: Operand, carry: Operand) -> tuple[Operand, Operand]:
        """If the word changed, whether it wrapped; otherwise the carry that came in."""
        total = self.binary(name, self.binary(name, a, b), carry)
        test = "ult" if (name == "add") != self.chance(0.1) else "ugt"
        wrapped = self.resize(self.binary(f"icmp {test}", total, a if self.chance(0.9) else b), a.type)
        return total, self.select(self.binary("icmp eq", total, a), carry, wrapped)

    def _limb_product(self) -> None:
        """Long multiplication, row by row."""
        type = self.random.choice((I32, I32, I32, I64))
        wide, row = integer(2 * type.bits), self._limbs(self.random.randint(1, 3), type)
        sums: dict[int, Operand] = {}
        for shift, factor in enumerate(self._limbs(self.random.randint(1, 2), type)):
            carry = number(wide, 0)
            for place, limb in enumerate(row, shift):
                total = self.binary("mul nuw", self.resize(factor, wide), self.resize(limb, wide))
                for term in (sums.get(place, number(type, 0)), carry):
                    total = self.binary("add", total, self.resize(term, wide))
                sums[place], carry = self.resize(total, type), self.binary("lshr", total, type.bits)
            sums[shift + len(row)] = self.resize(carry, type)
        for word in sums.values():
            self.keep(word)

    def _half_of(self, type: Type) -> Operand:
        word = self.pick(I32)
        half = self.resize(self.binary("lshr", word, 16) if self.chance(0.5) else word, I16)
        return self.cast("bitcast", half, type, sure=type is I16)

    def _halves(self) -> None:
        """Arithmetic on the halves of words, packed again."""
        type = self.random.choice((F16, I16))
        names = ("fadd", "fmul", "fsub") if type is F16 else ("add", "mul", "sub", "xor")
        name, pair = self.random.choice(names), Operand("poison", vector(type, 2))
        for index in range(2):
            other = self._half_of(type) if self.chance(0.7) else self.constant(type)
            pair = self._insert(pair, self.binary(name, self._half_of(type), other), number(I32, index))
        self.keep(pair)

    def _bit_fields(self) -> None:
        """Bytes or fields of several words, moved and merged."""
        type = self.random.choice((I32, I32, I64))
        width = self.random.choice((8, 8, 16, self.random.randint(1, 15)))
        places, merged = range(0, type.bits - width + 1, width), self.constant(type)
        for count, place in enumerate(self.random.sample(places, self.random.randint(2, min(4, len(places))))):
            field = self.binary("and", self.binary("lshr", self.pick(type), self.random.choice(places)), 2**width - 1)
            field = self.binary("shl", field, place)
            merged = self.binary(self.random.choice(("or", "or", "add", "xor")), merged, field) if count else field
        self.keep(merged)

    def _dot(self) -> None:
        part, is_signed = self.random.choice((types.I8, I16)), self.chance(0.5)
        total, words = self.operand(I32), self._limbs(2, I32)
        for place in range(0, 32, part.bits):
            parts = [self.resize(self.binary("lshr", word, place), part) for word in words]
            a, b = (self.resize(each, I32, is_signed != self.chance(0.05)) for each in parts)
            total = self.binary("add", total, self.binary("mul", a, b))
        self.keep(total)

    def _through_narrow_float(self) -> None:
        narrow = self.random.choice((F16, F16, BF16))
        a, b = (self.cast("fpext", self._half_of(narrow), F32) for _ in range(2))
        total = self.intrinsic("fma", a, b, self.operand(F32)) if self.chance(0.5) else self.binary("fmul", a, b)
        rounded = self.cast("fptrunc", total, narrow)
        if narrow is F16 and self.chance(0.4):
            rounded = self.intrinsic("minnum", self.intrinsic("maxnum", rounded, real(F16, 0.0)), real(F16, 1.0))
        self.keep(self.cast("fpext", rounded, F32))

    def chain_of_conditions(self) -> Operand:
        """`a && b || !c`, both as logic and as selects."""
        chain = self.condition()
        for _ in range(self.random.choice((0, 0, 1, 1, 2, 3))):
            self.wants_uniform = self.chance(0.3)
            other = self.condition()
            other = self.binary("xor", other, 1) if self.chance(0.2) else other
            if self.chance(0.5):
                chain = self.binary(self.random.choice(("and", "or", "and", "or", "xor")), chain, other)
            else:
                chain = self.select(chain, *self.random.choice(((other, number(I1, 0)), (number(I1, 1), other))))
        return chain
