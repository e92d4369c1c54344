"""The text of one function as it grows, and the values that are in reach."""

from dataclasses import dataclass
from random import Random

import numpy as np

from wavec.ir import types
from wavec.ir.types import Type
from wavec.reader.intrinsics import short_name
from wavec.verify.edge_values import edge_float, edge_integer
from wavec.verify.interpreter.formats import format_of


@dataclass(eq=False)
class Operand:
    text: str
    type: Type
    uniform: bool = True  # a leaning, so that scalar code gets its share
    sure: bool = True  # has one possible value, so it may steer branches and addresses
    used: bool = False

    def __str__(self) -> str:
        return f"{self.type.name} {self.text}"


def number(type: Type, value: int) -> Operand:
    return _splat(type, str(value & type.scalar.mask))


def real(type: Type, value: float) -> Operand:
    return _splat(type, _float_text(type.scalar, int(format_of(type).encode(np.array([value]))[0])))


def _splat(type: Type, text: str) -> Operand:
    return Operand(f"splat ({type.scalar.name} {text})" if type.kind == types.VECTOR else text, type)


def _float_text(type: Type, bits: int) -> str:
    if type.bits == 16:
        return f"0x{'H' if type is types.F16 else 'R'}{bits:04X}"
    with np.errstate(invalid="ignore"):
        return f"0x{int(format_of(type).decode(np.array([bits], np.uint64)).view(np.uint64)[0]):016X}"


class Writer:
    def __init__(self, random: Random, declarations: set[str]) -> None:
        self.random = random
        self.declarations = declarations
        self.lines = ["entry:"]
        self.block = "entry"
        self.scope: list[Operand] = []
        self.names = 0
        self.wants_uniform = False

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def fresh(self, prefix: str) -> str:
        self.names += 1
        return f"{prefix}{self.names}"

    def start(self, block: str) -> None:
        self.lines.append(f"{block}:")
        self.block = block

    def do(self, text: str) -> None:
        self.lines.append(f"  {text}")

    def make(self, type: Type, text: str, *args: Operand, sure: bool = True) -> Operand:
        """An instruction whose result nothing else will pick, unless it is kept."""
        result = Operand(self.fresh("%v"), type, all(a.uniform for a in args), sure and all(a.sure for a in args))
        for arg in args:
            arg.used = True
        self.do(f"{result.text} = {text}")
        return result

    def keep(self, operand: Operand) -> Operand:
        if operand.text.startswith("%") and operand not in self.scope:
            self.scope.append(operand)
        return operand

    def binary(self, name: str, a: Operand, b: Operand | int, sure: bool = True) -> Operand:
        b = number(a.type, b) if isinstance(b, int) else b
        type = types.shaped_like(a.type, types.I1) if name[1:4] == "cmp" else a.type
        return self.make(type, f"{name} {a}, {b.text}", a, b, sure=sure)

    def cast(self, name: str, a: Operand, type: Type, sure: bool = True) -> Operand:
        return a if a.type is type else self.make(type, f"{name} {a} to {type.name}", a, sure=sure)

    def resize(self, a: Operand, type: Type, is_signed: bool = False) -> Operand:
        return self.cast("trunc" if type.bits < a.type.bits else "sext" if is_signed else "zext", a, type)

    def select(self, condition: Operand, a: Operand, b: Operand) -> Operand:
        return self.make(a.type, f"select {condition}, {a}, {b}", condition, a, b)

    def intrinsic(self, name: str, *args: Operand, result: Type | None = None, sure: bool = True) -> Operand:
        """The name's suffix is the first argument's type, unless the name ends in a dot."""
        result = result or args[0].type
        symbol = f"@llvm.{name[:-1]}" if name.endswith(".") else f"@llvm.{name}.{short_name(args[0].type)}"
        self.declarations.add(f"declare {result.name} {symbol}({', '.join(arg.type.name for arg in args)})")
        return self.make(result, f"call {result.name} {symbol}({', '.join(map(str, args))})", *args, sure=sure)

    def offset(self, pointer: Operand, element: Type, index: Operand) -> Operand:
        return self.make(pointer.type, f"getelementptr inbounds {element.name}, {pointer}, {index}", pointer, index)

    def load(self, type: Type, pointer: Operand, align: int) -> Operand:
        return self.make(type, f"load {type.name}, {pointer}, align {align}", pointer, sure=not is_float(type))

    def store(self, value: Operand, pointer: Operand, align: int) -> None:
        value.used = True
        self.do(f"store {value}, {pointer}, align {align}")

    def constant(self, type: Type) -> Operand:
        if type.kind == types.VECTOR and self.chance(0.5):
            elements = [self.constant(type.scalar) for _ in range(type.count)]
            return Operand(f"<{', '.join(map(str, elements))}>", type, sure=all(each.sure for each in elements))
        if not is_float(type):
            return number(type, edge_integer(self.random, type.scalar.bits))
        if self.chance(0.85):
            return real(type, self.random.choice((0.0, -0.0, 0.5, 1.0, -1.0, 2.0, -2.0, 4.0, 0.1, 3.0, 100.5)))
        result = _splat(type, _float_text(type.scalar, edge_float(self.random, format_of(type))))
        result.sure = False
        return result

    def among(self, candidates: list[Operand]) -> Operand:
        """Unused and recent values are likelier, which makes long chains."""
        if self.wants_uniform:
            candidates = [each for each in candidates if each.uniform] or candidates
        unused = [each for each in candidates if not each.used]
        return self.random.choice(unused if unused and self.chance(0.6) else candidates[-self.random.choice((3, 99)) :])


def is_float(type: Type) -> bool:
    return type.scalar.kind == types.FLOAT
