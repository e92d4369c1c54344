"""Gives flat pointers the address space that they are known to point into."""

from wavec.ir import ops, types
from wavec.ir.edit import add_phi
from wavec.ir.module import Function
from wavec.ir.offsets import index_type
from wavec.ir.types import FLAT, GLOBAL, Type
from wavec.ir.values import Value, constant, undef
from wavec.native import Final, final
from wavec.optimise.editor import Editor
from wavec.optimise.unit import Unit

_FLAT_POINTER: Final = types.pointer(FLAT)
_ANY: Final = -1  # nothing speaks against any space so far
_INFERRED: Final = (GLOBAL, types.LOCAL, types.CONSTANT, types.PRIVATE)
_TAKE_ANY_SPACE: Final = ("memcpy", "memmove", "memset")


def make_allocas_private(unit: Unit) -> bool:
    editor = Editor(unit.function)
    for block in unit.function.blocks:
        for value in block.values:
            if value.op == ops.ALLOCA and value.type is _FLAT_POINTER:
                editor.anchor = value
                private = editor.emit(ops.ALLOCA, types.pointer(types.PRIVATE), value.args, value.imm)
                value.op, value.args, value.imm = ops.ADDRSPACECAST, [private], 0
    return editor.commit()


def infer_address_spaces(unit: Unit) -> bool:
    users: list[Value] = []
    for block in unit.function.blocks:
        for value in block.values:
            if value.op >= ops.ADDRSPACECAST and _takes_flat_pointer(value):
                users.append(value)
    return bool(users) and _Inference(unit.function).run(users)


def _takes_flat_pointer(value: Value) -> bool:
    op = value.op
    if op == ops.ADDRSPACECAST or ops.LOAD <= op <= ops.CMPXCHG:
        return value.args[0].type is _FLAT_POINTER
    return op == ops.INTRINSIC and value.text.startswith(_TAKE_ANY_SPACE)


def _sources(value: Value) -> list[Value]:
    """The pointers that a flat pointer is derived from."""
    if value.op == ops.PHI:
        return value.args
    return value.args[:1] if value.op == ops.PTRADD else value.args[1:] if value.op == ops.SELECT else []


@final
class _Inference:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.editor = Editor(function)
        self.spaces: dict[Value, int] = {}
        self.twins: dict[Value, Value] = {}  # the same pointers, in their own spaces

    def run(self, users: list[Value]) -> bool:
        derived = [
            value
            for block in self.function.blocks
            for value in block.phis + block.values
            if value.type is _FLAT_POINTER and _sources(value)
        ]
        self._solve(derived)
        known = [value for value in derived if self.spaces[value] > FLAT]
        for value in known:
            self._make_twin(value)
        for value in known:
            self._finish_twin(value)
        changed = False
        for user in users:
            changed = self._use_twins(user) or changed
        return self.editor.commit() or changed

    def _solve(self, derived: list[Value]) -> None:
        dependents: dict[Value, list[Value]] = {}
        for value in derived:
            self.spaces[value] = _ANY
            for source in _sources(value):
                dependents.setdefault(source, []).append(value)
        work = derived[::-1]
        while work:
            value = work.pop()
            space = _ANY
            for source in _sources(value):
                other = self._space(source)
                space = other if space == _ANY else space if other == _ANY or other == space else FLAT
            if space != self.spaces[value]:
                self.spaces[value] = space
                work += dependents.get(value, [])

    def _space(self, pointer: Value) -> int:
        space = self.spaces.get(pointer)
        if space is not None:
            return space
        if pointer.op == ops.ADDRSPACECAST:
            space = pointer.args[0].type.space
            return space if space in _INFERRED else FLAT
        if pointer.op == ops.PTRADD:  # a constant expression
            return self._space(pointer.args[0])
        return _ANY if pointer.op == ops.UNDEF else GLOBAL if self._comes_from_host(pointer) else FLAT

    def _comes_from_host(self, pointer: Value) -> bool:
        """The host has no address in LDS or scratch to pass in arguments or constant memory."""
        while pointer.op == ops.EXTRACTVALUE:
            pointer = pointer.args[0]
        if pointer.op == ops.LOAD:
            return pointer.args[0].type.space == types.CONSTANT
        return pointer.op == ops.ARGUMENT and self.function.is_kernel

    def _make_twin(self, value: Value) -> None:
        type, block = types.pointer(self.spaces[value]), value.block
        assert block is not None
        args = value.args.copy()
        if value.op == ops.PHI:
            self.twins[value] = add_phi(block, type, args, value.position)
            return
        self.editor.anchor = value
        if value.op == ops.PTRADD and args[1].type.bits > type.bits:
            args[1] = self.editor.resize(args[1], index_type(type))
        self.twins[value] = self.editor.emit(value.op, type, args, value.imm, value.flags if type.bits == 64 else 0)

    def _finish_twin(self, value: Value) -> None:
        """Link the twin to those of its sources, and leave a cast of it for the uses that stay flat."""
        twin, block = self.twins[value], value.block
        assert block is not None
        for index, arg in enumerate(twin.args):
            if arg.type is _FLAT_POINTER:
                twin.args[index] = self._twin(arg, twin.type)
        if value.op == ops.PHI:
            self.editor.replace(
                value, self.editor.emit_ahead(block.values[0], ops.ADDRSPACECAST, _FLAT_POINTER, [twin])
            )
        else:
            value.op, value.args, value.imm, value.flags = ops.ADDRSPACECAST, [twin], 0, 0

    def _twin(self, pointer: Value, type: Type) -> Value:
        twin = self.twins.get(pointer)
        if twin is not None:
            return twin
        if self._space(pointer) == _ANY:
            return undef(type)
        if pointer.op == ops.ADDRSPACECAST:
            return pointer.args[0]
        if pointer.op == ops.PTRADD:
            index = pointer.args[1]
            if index.type.bits > type.bits and index.op == ops.CONST:
                index = constant(index_type(type), index.imm)
            return Value(ops.PTRADD, type, [self._twin(pointer.args[0], type), index], pointer.imm)
        twin = self.twins[pointer] = self._cast_after(pointer, type)
        return twin

    def _cast_after(self, pointer: Value, type: Type) -> Value:
        block = pointer.block
        following = (
            self.function.blocks[0].values[0] if block is None else block.values[block.values.index(pointer) + 1]
        )
        return self.editor.emit_ahead(following, ops.ADDRSPACECAST, type, [pointer])

    def _use_twins(self, user: Value) -> bool:
        changed = False
        for index in range(2 if user.op == ops.INTRINSIC else 1):
            pointer = user.args[index]
            space = self._space(pointer) if pointer.type is _FLAT_POINTER else FLAT
            if space <= FLAT:
                continue
            if user.op != ops.ADDRSPACECAST:
                user.args[index] = self._twin(pointer, types.pointer(space))
                changed = True
            elif space == user.type.space and not self._comes_from_host(pointer):  # else the cast is the twin
                self.editor.replace(user, self._twin(pointer, user.type))
        return changed
