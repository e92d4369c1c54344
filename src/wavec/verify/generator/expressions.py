"""Random arithmetic, in the shapes that the compiler's rules look for and their near misses."""

from collections.abc import Callable

from wavec.ir import types
from wavec.ir.types import F16, F32, F64, I1, I8, I16, I32, I64, Type, integer, vector
from wavec.verify.generator.writer import Operand, Writer, is_float, number, real

_PLAIN_INTEGERS = (I32, I32, I32, I64, I64, I16, I8)
_ODD_INTEGERS = (I1, *map(integer, (3, 7, 17, 24, 31, 33, 48, 63, 65, 96, 128, 128, 160, 256)))
_FLOATS = (F32, F32, F32, F16, F64)
_VECTORS = tuple(vector(*each) for each in ((I16, 2), (I8, 4), (I32, 2), (I32, 3), (I16, 3), (I64, 2), (I8, 3)))
_FLOAT_VECTORS = tuple(vector(*each) for each in ((F16, 2), (F16, 3), (F32, 2), (F32, 4)))
_INTEGER_TESTS = ("eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge")
_FLOAT_TESTS = ("oeq", "one", "olt", "ole", "ogt", "oge", "ord", "uno", "ueq", "une", "ult", "ule", "ugt", "uge")
_DIVISORS = (3, 5, 6, 7, 10, 16, 24, 100, 255, 641, 1000, 65537, 1000000007, -3, -8, 0xFFFFFFFF00000001)
_WIDEST_DIVISION = 128


class Expressions(Writer):
    palette: list[Type]
    may_flush = False

    def choose_palette(self) -> None:
        """A few types for the whole function, so that values meet."""
        families = (_PLAIN_INTEGERS, _PLAIN_INTEGERS, _ODD_INTEGERS, _FLOATS, _FLOATS, _VECTORS, _FLOAT_VECTORS)
        self.palette = [self.random.choice(self.random.choice(families)) for _ in range(self.random.randint(1, 3))]

    def any_type(self) -> Type:
        return self.random.choice([*self.palette, *self.palette, I32])

    def pick(self, type: Type, sure: bool = False) -> Operand:
        """A value of the type: one in reach, or one made from another."""
        fitting = [each for each in self.scope if each.type is type and (each.sure or not sure)]
        if fitting and self.chance(0.9 if len(fitting) > 1 else 0.6):
            return self.among(fitting)
        return self.keep(self._converted(type, sure))

    def operand(self, type: Type) -> Operand:
        return self.constant(type) if self.chance(0.25) else self.pick(type)

    def _converted(self, type: Type, sure: bool) -> Operand:
        source = self.among([each for each in self.scope if each.sure or not sure])
        if source.type.bits == type.bits and source.type is not type and not is_float(source.type):
            return self.cast("bitcast", source, type, sure=not is_float(type))
        if source.type.count != type.count:
            source = self._element_of(source) if source.type.count > 1 else source
            if type.count > 1:
                return self._build_vector(type, self._convert(source, type.scalar), sure)
        return self._convert(source, type)

    def _convert(self, source: Operand, type: Type) -> Operand:
        is_signed = self.chance(0.5)
        if is_float(source.type) and is_float(type):
            return self.cast("fpext" if type.bits > source.type.bits else "fptrunc", source, type, not self.may_flush)
        if is_float(type):
            narrow = source if source.type.scalar.bits <= 64 else self.resize(source, I64)
            return self.cast("sitofp" if is_signed else "uitofp", narrow, type)
        if is_float(source.type):
            word = types.shaped_like(type, self.random.choice((I16, I32, I32, I64)))
            least = real(source.type, -1000.0 * is_signed)
            bounded = self.intrinsic("minnum", self.intrinsic("maxnum", source, least), real(source.type, 30000.0))
            source = self.cast("fptosi" if is_signed else "fptoui", bounded, word)
        return self.resize(source, type, is_signed)

    def _index(self, count: int) -> Operand:
        if self.chance(0.8):
            return number(I32, self.random.randrange(count))
        word = self.among([each for each in self.scope if each.type is I32 and each.sure])
        return self.binary("and", word, (1 << count.bit_length() - 1) - 1)

    def _element_of(self, source: Operand) -> Operand:
        index = self._index(source.type.count)
        return self.make(source.type.scalar, f"extractelement {source}, {index}", source, index)

    def _insert(self, whole: Operand, element: Operand, index: Operand) -> Operand:
        return self.make(whole.type, f"insertelement {whole}, {element}, {index}", whole, element, index)

    def _build_vector(self, type: Type, first: Operand, sure: bool) -> Operand:
        whole = Operand("poison", type)
        others = [each for each in self.scope if each.type is type.scalar and (each.sure or not sure)]
        for index in range(type.count):
            whole = self._insert(whole, self.random.choice([first, *others]), number(I32, index))
        return whole

    def condition(self, type: Type | None = None, sure: bool = True) -> Operand:
        type = type or self.any_type().scalar
        if is_float(type):
            a, b = self.pick(type, sure), real(type, 1.0) if self.chance(0.3) else self.pick(type, sure)
            if not sure or (a.sure and b.sure):
                return self.binary(f"fcmp {self.random.choice(_FLOAT_TESTS)}", a, b)
            type = I32
        a = self.pick(type, sure=True) if sure else self.pick(type)
        if self.chance(0.4):  # a single bit splits the lanes evenly
            return self.binary(
                "icmp eq", self.binary("and", a, 1 << self.random.randrange(min(3, type.scalar.bits))), 0
            )
        b = self.constant(type) if self.chance(0.3) else self.pick(type, sure=True)
        return self.binary(f"icmp {self.random.choice(_INTEGER_TESTS)}", a, b)

    def expression(self) -> Operand:
        self.wants_uniform = self.chance(0.3)
        type = self.any_type()
        makers: list[Callable[[Type], Operand]] = [self._choice]
        if is_float(type):
            makers += [self._float_binary, self._float_binary, self._float_multiply_add, self._float_multiply_add]
            makers += [self._float_unary, self._clamp, self._scaled]
        else:
            makers += [self._binary, self._binary, self._binary, self._shift, self._shift, self._narrowed]
            makers += [self._integer_intrinsic, self._division, self._wide_product, self._carries, self._flag]
        if type.count > 1:
            makers += [self._rearranged] * 2
        return self.keep(self.random.choice(makers)(type))

    def _choice(self, type: Type) -> Operand:
        condition = self.condition(type if self.chance(0.6) else None, sure=False)
        if condition.type is I1 and self.chance(0.3):
            condition = self.binary(self.random.choice(("and", "or", "xor")), condition, self.condition(sure=False))
        if condition.type is I1:
            self.keep(condition)
        return self.select(condition, self.operand(type), self.operand(type))

    def _rearranged(self, type: Type) -> Operand:
        a = self.pick(type)
        if self.chance(0.5):
            return self._insert(a, self.operand(type.scalar), self._index(type.count))
        b = self.operand(type)
        mask = ", ".join(f"i32 {self.random.randrange(2 * type.count)}" for _ in range(type.count))
        return self.make(type, f"shufflevector {a}, {b}, <{type.count} x i32> <{mask}>", a, b)

    def _binary(self, type: Type) -> Operand:
        name = self.random.choice(("add", "add", "sub", "mul", "and", "or", "xor"))
        a, b = self.pick(type), self.operand(type)
        return self.binary(name, a, b) if self.chance(0.8) else self.binary(name, b, a)

    def _shift(self, type: Type) -> Operand:
        width = type.scalar.bits
        amount = number(type, self.random.randrange(width))
        if width > 1 and self.chance(0.5):
            reach = 1 << width.bit_length() - 1
            amount = self.binary("and", self.pick(type), (reach >> self.chance(0.3)) - 1)
            if self.chance(0.3):
                amount = self.binary("or", amount, reach // 2)
        return self.binary(self.random.choice(("shl", "lshr", "ashr")), self.pick(type), amount)

    def _narrowed(self, type: Type) -> Operand:
        """A value with some known bits."""
        width = type.scalar.bits
        kept = min(width, self.random.choice((8, 16, 23, 24, 25, 31, 32, 33, self.random.randint(1, width))))
        if self.chance(0.5):
            return self.binary("and", self.pick(type), (1 << kept) - 1)
        return self.binary(self.random.choice(("lshr", "ashr")), self.pick(type), width - kept)

    def _maybe_narrowed(self, type: Type) -> Operand:
        return self._narrowed(type) if self.chance(0.4) else self.pick(type)

    def _integer_intrinsic(self, type: Type) -> Operand:
        a, kind = self.pick(type), self.random.randrange(8)
        if kind < 4:
            names = ("umin", "umax", "smin", "smax", "uadd.sat", "usub.sat", "sadd.sat", "ssub.sat")
            return self.intrinsic(self.random.choice(names), a, self.operand(type))
        if kind < 6:
            other = a if self.chance(0.5) else self.pick(type)
            return self.intrinsic(self.random.choice(("fshl", "fshr")), a, other, self.operand(type))
        if kind == 6:
            return self.intrinsic(self.random.choice(("ctlz", "cttz", "abs")), a, number(I1, 0))
        return self.intrinsic(
            self.random.choice(("ctpop", "bitreverse", "bswap")[: 2 + (type.scalar.bits % 16 == 0)]), a
        )

    def _division(self, type: Type) -> Operand:
        if not 2 < type.scalar.bits <= _WIDEST_DIVISION:
            return self._binary(type)
        return self.divided(self._maybe_narrowed(type), self.divisor(type, 0.5 if type.bits <= 32 else 0.2))

    def divided(self, dividend: Operand, divisor: Operand) -> Operand:
        return self.binary(self.random.choice(("udiv", "urem", "sdiv", "srem")), dividend, divisor)

    def divisor(self, type: Type, chance_to_vary: float) -> Operand:
        """Neither 0 nor -1."""
        mask = type.scalar.mask
        constant = self.random.choice(_DIVISORS) & mask
        divisor = number(type, 2 if constant in (0, mask) else constant)
        if self.chance(chance_to_vary):
            raw = self.binary("and", self.pick(type, sure=True), mask >> self.random.choice((0, type.scalar.bits // 2)))
            divisor = self.select(self.binary("icmp ult", self.binary("add", raw, 1), 2), divisor, raw)
        return divisor

    def _wide_product(self, type: Type) -> Operand:
        width = type.scalar.bits
        if width > 128 or self.chance(0.4):
            product = self.binary("mul", self._maybe_narrowed(type), self._maybe_narrowed(type))
            return self.binary(self.random.choice(("add", "add", "sub")), product, self.operand(type))
        wide, is_signed = types.shaped_like(type, integer(2 * width)), self.chance(0.4)
        a, b, c = (self.resize(self._maybe_narrowed(type), wide, is_signed != self.chance(0.1)) for _ in range(3))
        total = self.binary("mul", a, b)
        if self.chance(0.6):
            total = self.binary("add", total, c if self.chance(0.5) else self.pick(wide))
        if self.chance(0.5):
            self.keep(total if wide.count == 1 else self.resize(total, type))
        return self.resize(self.binary("lshr", total, width), type)

    def _carries(self, type: Type) -> Operand:
        """Two links of a chain of sums or differences, in one of its spellings."""
        name = self.random.choice(("add", "sub"))
        low, flag = self._with_carry(name, self.pick(type), self.operand(type))
        self.keep(low)
        high, first = self._with_carry(name, self.pick(type), self.operand(type))
        high, second = self._with_carry(name, high, self.resize(flag, type))
        if self.chance(0.7):
            self.keep(self.resize(self.binary("or", first, second) if self.chance(0.6) else second, type))
        return high

    def _with_carry(self, name: str, a: Operand, b: Operand) -> tuple[Operand, Operand]:
        if self.chance(0.5):
            result = self.binary(name, a, b)
            return result, self.binary("icmp ult", *((result, a) if name == "add" else (a, b)))
        return self._overflow(f"u{name}", a, b)

    def _overflow(self, name: str, a: Operand, b: Operand) -> tuple[Operand, Operand]:
        flag = types.shaped_like(a.type, I1)
        pair = self.intrinsic(f"{name}.with.overflow", a, b, result=types.struct([a.type, flag]))
        return self.make(a.type, f"extractvalue {pair}, 0", pair), self.make(flag, f"extractvalue {pair}, 1", pair)

    def _flag(self, type: Type) -> Operand:
        if self.chance(0.3) and type.scalar.bits <= 64:
            flag = self._overflow(
                self.random.choice(("sadd", "ssub", "umul", "smul")), self.pick(type), self.pick(type)
            )[1]
        else:
            flag = self.condition(type, sure=False)
        widened = self.resize(flag, type, self.chance(0.3))
        return self.binary(self.random.choice(("add", "sub", "and")), self.pick(type), widened)

    def _modified(self, type: Type) -> Operand:
        x = self.operand(type)
        if self.chance(0.15):
            x = self.intrinsic("fabs", x)
        return self.make(type, f"fneg {x}", x, sure=False) if self.chance(0.2) else x

    def _float_step(self, name: str, a: Operand, b: Operand, flags: str = "") -> Operand:
        flags = flags or self.random.choice(("", "", "", "", " contract", " nsz", " nnan nsz"))
        return self.binary(name + flags, a, b, sure=not flags and not self.may_flush)

    def _float_binary(self, type: Type) -> Operand:
        a, b = self.pick(type), self._modified(type)
        if self.chance(0.3):
            name = self.random.choice(("minnum", "maxnum", "minnum", "maxnum", "minimum", "maximum", "copysign"))
            return self.intrinsic(name, a, b, sure=False)
        return self._float_step(self.random.choice(("fadd", "fadd", "fsub", "fmul", "fmul", "fdiv")), a, b)

    def _float_multiply_add(self, type: Type) -> Operand:
        a, b, c = (self._modified(type) for _ in range(3))
        if type.scalar is F32 and self.chance(0.3):
            a = self.cast("fpext", self._modified(types.shaped_like(type, F16)), type, sure=False)
        if self.chance(0.4):
            return self.intrinsic(self.random.choice(("fma", "fmuladd")), a, b, c, sure=False)
        flags = self.random.choice(("", " contract", " contract"))
        pair = [self._float_step("fmul", a, b, flags), c]
        self.random.shuffle(pair)
        return self._float_step(self.random.choice(("fadd", "fsub")), pair[0], pair[1], flags)

    def _float_unary(self, type: Type) -> Operand:
        name = self.random.choice(("floor", "ceil", "trunc", "rint", "round", "sqrt", "canonicalize", "fabs"))
        return self.intrinsic(name, self._modified(type), sure=False)

    def _clamp(self, type: Type) -> Operand:
        steps = [("maxnum", self.random.choice((0.0, 0.0, 0.0, -1.0))), ("minnum", self.random.choice((1.0, 1.0, 2.0)))]
        x = self._modified(type)
        for name, bound in steps if self.chance(0.7) else steps[::-1]:
            x = self.intrinsic(name, x, real(type, bound), sure=False)
        return x

    def _scaled(self, type: Type) -> Operand:
        x = self._float_binary(type)
        return self._float_step("fmul", x, real(type, self.random.choice((0.5, 2.0, 4.0))), " nsz" * self.chance(0.7))
