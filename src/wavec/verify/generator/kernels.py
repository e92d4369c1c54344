"""Whole random kernels: arguments, memory, LDS, the stack, calls and register pressure."""

from random import Random

from wavec.ir import types
from wavec.ir.types import I1, I8, I16, I32, I64, Type
from wavec.verify.generator.flow import Flow, Target
from wavec.verify.generator.writer import Operand, is_float, number

_GLOBAL, _LOCAL, _PRIVATE = (types.pointer(space) for space in (types.GLOBAL, types.LOCAL, types.PRIVATE))
_SLOT = 1024  # bytes of input and of output for each work-item
_TABLE = 1 << 20  # where strided loads start from
_STACK_CELLS = 4
_ATOMICS = ("add", "sub", "and", "or", "xor", "umax", "umin", "max", "min")
_ORDERED_ATOMICS = ("xchg", "nand", "uinc_wrap", "udec_wrap")  # their order changes what they leave
_ORDERINGS = ("monotonic", "monotonic", "acquire", "release", "seq_cst")


def random_kernel(seed: int, has_flat: bool = True) -> str:
    """A module with one kernel, which states the size of its workgroup."""
    return _Kernel(Random(seed), has_flat).text()


class _Callee(Flow):
    """A function without side effects."""

    def __init__(self, caller: _Kernel, name: str, args: list[Operand], result: Type) -> None:
        super().__init__(caller.random, caller.declarations)
        self.palette, self.may_flush, self.branchiness = caller.palette, caller.may_flush, caller.branchiness
        self.budget = self.random.randint(1, 4)
        self.scope = [Operand(f"%a{index}", arg.type, False, arg.sure) for index, arg in enumerate(args)]
        self.shared_word = self.scope[0]
        params = ", ".join(map(str, self.scope))
        self.statements(self.budget)
        self.result = self.pick(result)
        self.do(f"ret {self.result}")
        linkage, inlining = self.random.choice(("", "internal ")), self.random.choice(("", "noinline ", "noinline "))
        self.lines = [f"define {linkage}{result.name} {name}({params}) {inlining}#0 {{", *self.lines, "}"]

    def effect(self) -> None:
        self.expression()

    def publish(self, values: list[Operand]) -> None:
        """Only the result leaves the function."""


class _Kernel(Flow):
    def __init__(self, random: Random, has_flat: bool) -> None:
        super().__init__(random, set())
        self.has_flat = has_flat
        self.choose_palette()
        self.may_flush = self.chance(0.25)
        self.branchiness = random.choice((0.0, 0.0, 0.2, 0.35))
        self.budget = random.choice((3, 5, 8, 12, 20))
        self.size = random.choice((64, 64, 64, 64, 128, 96, 40))
        self.outside: list[str] = []  # variables and functions
        self.read = self.written = 0
        self.shared_word = Operand("%word", I32)
        self.arguments = [self.shared_word]
        for index in range(random.randint(1, 3)):
            type = self.any_type()
            self.arguments.append(Operand(f"%a{index}", type, sure=not is_float(type)))
        self.scope = list(self.arguments)
        self.item = self.intrinsic("amdgcn.workitem.id.x.", result=I32)
        self.item.uniform = False
        self.keep(self.item)
        slot = self.resize(self.binary("mul", self.item, _SLOT), I64)
        self.input, self.output = (self.offset(Operand(name, _GLOBAL), I8, slot) for name in ("%in", "%out"))

    def text(self) -> str:
        for type in [I32, *self.palette, *self.palette]:
            self.keep(self._read(type))
        held = self._pressure() if self.chance(0.04) else []
        self._body()
        self.publish(held)
        self.do("ret void")
        params = ", ".join([f"{_GLOBAL.name} noalias %out", f"{_GLOBAL.name} noalias %in", *map(str, self.arguments)])
        denormals = self.random.choice(("denormal-fp-math", "denormal-fp-math-f32"))
        mode = f' "{denormals}"="preserve-sign,preserve-sign"' if self.may_flush else ""
        registers = ' "amdgpu-waves-per-eu"="8"' if held and not self.outside and self.chance(0.7) else ""
        header = f'define amdgpu_kernel void @k({params}) #0 "amdgpu-flat-work-group-size"="{self.size},{self.size}"'
        lines = ['target triple = "amdgcn-amd-amdhsa"', *self.outside, header + registers + " {", *self.lines, "}"]
        return "\n".join([*lines, *sorted(self.declarations), f"attributes #0 = {{ nounwind{mode} }}", ""])

    def _body(self) -> None:
        self.statements(self.budget // 2)
        if self.branchiness and self.chance(0.3):
            done = Target("done")
            self.exits, self.converged = (done,), False
        self.statements(self.budget)
        self.publish([each for each in self.scope if not each.used and each not in self.arguments] or self.scope[-1:])
        if self.exits:
            self._jump(done)
            self._open(done)
            self.publish(self.scope[-1:])

    def _pressure(self) -> list[Operand]:
        """Values that stay live to the end; volatile loads cannot move down to their uses."""
        is_scalar = self.chance(0.5)
        type = types.vector(I32, self.random.choice((4, 8, 16)))
        held = []
        for index in range(self.random.randint(40, 140) // type.count):
            base = Operand("%in", _GLOBAL) if is_scalar else self.input
            pointer = self.offset(base, type, number(I32, index))
            if is_scalar:
                pointer = self.cast("addrspacecast", pointer, types.pointer(types.CONSTANT))
            held.append(self.make(type, f"load volatile {type.name}, {pointer}, align 16", pointer))
        return held

    def _at(self, base: Operand, offset: int) -> Operand:
        pointer = self.offset(base, I8, number(I32, offset % _SLOT)) if offset else base
        return (
            self.cast("addrspacecast", pointer, types.pointer(types.FLAT))
            if self.chance(0.03) and self.has_flat
            else pointer
        )

    def _alignment(self, type: Type) -> int:
        return min(type.align, self.random.choice((16, 16, 16, 16, 16, 4, 4, 2, 1) if type.size <= 8 else (16, 4)))

    def _read(self, type: Type) -> Operand:
        align = self._alignment(type)
        offset = types.align_up(self.read, align)
        self.read = offset + type.size
        whole_bytes = type if type.bits % 8 == 0 else types.integer(8 * type.store_size)
        base = Operand("%in", _GLOBAL) if self.chance(0.15) else self.input
        return self.resize(self.load(whole_bytes, self._at(base, offset), align), type)

    def publish(self, values: list[Operand]) -> None:
        for value in values:
            if value.type.bits % 8:
                value = self.resize(value, types.shaped_like(value.type, types.integer(8 * value.type.scalar.size)))
            align = self._alignment(value.type)
            self.store(value, self._at(self.output, self._reserve(value.type.store_size, align)), align)

    def _reserve(self, size: int, align: int) -> int:
        offset = types.align_up(self.written, align)
        offset = 0 if offset + size > _SLOT - 8 else offset
        self.written = offset + size
        return offset

    def effect(self) -> None:
        effects = [self._store, self._load, self._strided, self._stack, self._call, self._atomic, self._own_atomic]
        if self.converged:
            effects += [self._exchange, self._exchange, self._across_lanes]
        self.random.choice(effects)()

    def _store(self) -> None:
        self.publish([self.pick(self.any_type())])

    def _load(self) -> None:
        if self.chance(0.5):
            self.keep(self._read(self.any_type()))
            return
        type = self.random.choice((I8, I16, I32, I64))
        index = self.binary("and", self.pick(I32, sure=True), 15)
        self.keep(self.load(type, self.offset(Operand("%in", _GLOBAL), type, index), type.align))

    def _strided(self) -> None:
        self.index_with(self.item if self.chance(0.5) else self.binary("and", self.pick(I32, sure=True), 63))

    def index_with(self, counter: Operand) -> None:
        """Loads `in[row * stride + column + k]`. Indices may be negative; only those without flags may wrap."""
        type, wraps = self.random.choice((I8, I16, I32, I32, I64)), self.chance(0.25)
        flags = "" if wraps else " nsw"
        stride = self.resize(self.resize(self.shared_word, I8), I32, is_signed=True)
        row = self.binary("mul" + flags, counter, stride if self.chance(0.7) else self.random.choice((3, 64, -5)))
        column = self.pick(I32, sure=True)
        start = self.binary("add" + flags, row, column if wraps else self.binary("ashr", column, 24))
        is_signed = not wraps or self.chance(0.5)
        middle = self.offset(Operand("%in", _GLOBAL), I8, number(I64, _TABLE))
        for _ in range(self.random.randint(1, 3)):
            step = stride if self.chance(0.3) else self.random.choice((0, 1, 1, 2, -1, 1024, -4097))
            start = self.binary("add" + flags, start, step)
            self.keep(self.load(type, self.offset(middle, type, self.resize(start, I64, is_signed)), type.align))

    def _memory_type(self) -> Type:
        type = self.any_type()
        return type if type.bits % 8 == 0 else I32

    def _stack(self) -> None:
        type, name = self._memory_type(), self.fresh("%stack")
        self.lines[0] += f"\n  {name} = alloca [{_STACK_CELLS} x {type.name}], addrspace(5)"
        values = [self.operand(type) for _ in range(_STACK_CELLS + 1)]
        indices = [number(I32, cell) for cell in range(_STACK_CELLS)]
        indices += [self.binary("and", self.pick(I32, sure=True), _STACK_CELLS - 1) for _ in range(2)]
        pointers = [self.offset(Operand(name, _PRIVATE), type, index) for index in indices]
        for value, pointer in zip(values, pointers):
            self.store(value, pointer, type.align)
        self.keep(self.load(type, pointers[-1], type.align)).sure = all(value.sure for value in values)

    def _barrier(self) -> None:
        self.declarations.add("declare void @llvm.amdgcn.s.barrier()")
        self.do('fence syncscope("workgroup") release')
        self.do("call void @llvm.amdgcn.s.barrier()")
        self.do('fence syncscope("workgroup") acquire')

    def _exchange(self) -> None:
        type, name = self._memory_type(), self.fresh("@lds")
        self.outside.append(f"{name} = internal addrspace(3) global [{self.size} x {type.name}] poison")
        value = self.pick(type)
        self.store(value, self.offset(Operand(name, _LOCAL), type, self.item), type.align)
        self._barrier()
        other = (
            self.binary("xor", self.item, 5) if self.chance(0.6) else self.binary("and", self.pick(I32, sure=True), 31)
        )
        self.keep(self.load(type, self.offset(Operand(name, _LOCAL), type, other), type.align)).sure = value.sure
        if self.depth:
            self._barrier()

    def _across_lanes(self) -> None:
        if self.chance(0.5):
            self.keep(self.intrinsic("amdgcn.readfirstlane", self.pick(I32, sure=True))).uniform = True
        else:
            self.keep(self.intrinsic("amdgcn.ballot.i64.", self.pick(I1, sure=True), result=I64)).uniform = True

    def _ordering(self) -> str:
        return f'syncscope("{self.random.choice(("agent", "workgroup"))}") {self.random.choice(_ORDERINGS)}'

    def _atomic(self) -> None:
        """All lanes on one word, of which the order does not matter."""
        value = self.pick(self.random.choice((I32, I32, I64)), sure=True)
        pointer = self.offset(Operand("%out", _GLOBAL), I64, number(I32, _SLOT * 64 + self.names))
        self.make(value.type, f"atomicrmw {self.random.choice(_ATOMICS)} {pointer}, {value} {self._ordering()}", value)

    def _own_atomic(self) -> None:
        type = self.random.choice((I32, I32, I64, I16, I8))
        value, pointer = self.pick(type, sure=True), self._at(self.output, _SLOT - 8)
        if self.chance(0.25):
            text = f"cmpxchg {pointer}, {self.pick(type, sure=True)}, {value} {self._ordering()} monotonic"
            pair = self.make(types.struct([type, I1]), text, pointer, value)
            self.keep(self.make(type, f"extractvalue {pair}, 0", pair))
        else:
            kind = self.random.choice(_ATOMICS + _ORDERED_ATOMICS)
            self.keep(self.make(type, f"atomicrmw {kind} {pointer}, {value} {self._ordering()}", pointer, value))

    def _call(self) -> None:
        count = self.random.choice((1, 2, 3, 3, 3, 12))
        args = [self.pick(I32, sure=True), *[self.operand(self.any_type()) for _ in range(count)]]
        name, type = self.fresh("@f"), self.any_type()
        callee = _Callee(self, name, args, type)
        self.outside += callee.lines
        text = f"call {type.name} {name}({', '.join(map(str, args))})"
        self.keep(self.make(type, text, *args, sure=callee.result.sure))
