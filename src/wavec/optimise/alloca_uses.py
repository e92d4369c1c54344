"""Finds how each alloca is used."""

from wavec.ir import ops
from wavec.ir.module import Function
from wavec.ir.offsets import signed
from wavec.ir.types import POINTER, VECTOR, Type
from wavec.ir.values import Value
from wavec.native import Final, final

_TRANSFERS: Final = ("memcpy", "memmove", "memset")
_MAX_TRANSFER_BYTES: Final = 1024


@final
class Place:
    """A pointer into an alloca: `offset`, plus the variable index of each PTRADD in `steps`."""

    def __init__(self, owner: StackObject, offset: int, steps: list[Value]) -> None:
        self.owner = owner
        self.offset = offset
        self.steps = steps


@final
class Use:
    def __init__(self, value: Value, place: Place, type: Type) -> None:
        self.value = value
        self.place = place
        self.type = type


@final
class StackObject:
    def __init__(self, alloca: Value) -> None:
        self.alloca = alloca
        self.size = alloca.args[0].imm
        self.accesses: list[Use] = []  # loads and stores of scalars and vectors
        self.transfers: list[Value] = []  # copies and fills, and accesses to whole structs or arrays
        self.escapes = False
        self.is_indexed = False


@final
class AllocaUses:
    def __init__(self, function: Function) -> None:
        self.objects: list[StackObject] = []
        self.places: dict[Value, Place] = {}
        for block in function.blocks:
            for value in block.values:
                if value.op == ops.ALLOCA and value.args[0].op == ops.CONST:
                    self.objects.append(StackObject(value))
                    self.places[value] = Place(self.objects[-1], 0, [])
                elif self.objects:
                    self._visit(value)
        for block in function.blocks if self.objects else []:
            for phi in block.phis:
                self._visit(phi)

    def _visit(self, value: Value) -> None:
        for index, arg in enumerate(value.args):
            place = self.places.get(arg) if arg.type.kind == POINTER else None
            if place is not None and not self._is_understood(value, index, place):
                place.owner.escapes = True

    def _is_understood(self, value: Value, index: int, place: Place) -> bool:
        op, owner = value.op, place.owner
        if op == ops.ADDRSPACECAST:
            self.places[value] = place
        elif op == ops.PTRADD and value.args[1].op == ops.CONST:
            self.places[value] = Place(owner, place.offset + signed(value.args[1]) * value.imm, place.steps)
        elif op == ops.PTRADD:
            self.places[value] = Place(owner, place.offset, [*place.steps, value])
            return len(place.steps) < 8
        elif (op == ops.LOAD or op == ops.STORE) and index == 0 and not value.flags & ops.VOLATILE:
            type = value.type if op == ops.LOAD else value.args[1].type
            if type.kind > VECTOR:
                return self._add_transfer(value, place, type.store_size)
            owner.accesses.append(Use(value, place, type))
            return _covers(place, type.store_size)
        elif op == ops.INTRINSIC and value.text.removesuffix(".inline") in _TRANSFERS:
            length, volatile = value.args[2], value.args[3]
            return length.op == ops.CONST and not volatile.imm and self._add_transfer(value, place, length.imm)
        else:
            return False
        return True

    def _add_transfer(self, value: Value, place: Place, size: int) -> bool:
        place.owner.transfers.append(value)
        return size <= _MAX_TRANSFER_BYTES and _covers(place, size)


def _covers(place: Place, size: int) -> bool:
    if place.steps:
        place.owner.is_indexed = True
        return True
    return 0 <= place.offset <= place.owner.size - size
