"""What each block does to memory, and which of those accesses may touch the same bytes."""

from wavec.ir import ops, types
from wavec.ir.module import Function, Module
from wavec.ir.offsets import signed
from wavec.ir.values import Value
from wavec.native import Final, final
from wavec.optimise.linear import LinearForm

# Kinds of access. Loads and stores are plain ones; nothing moves across the other two.
LOAD: Final = 0
STORE: Final = 1
ORDERED: Final = 2  # a volatile or atomic access to a known address
OPAQUE: Final = 3  # a fence, barrier or call

_MAX_ORIGIN_STEPS: Final = 24
# Spaces with the same number are views of the same memory. Flat pointers, and unknown spaces, reach all of it.
_MEMORIES: Final = (0, 1, 2, 3, 1, 4, 1, 1, 1, 1)


@final
class Family:
    """Addresses that differ only by constants."""

    def __init__(self, form: LinearForm, origin: Value | None, is_exclusive: bool) -> None:
        self.form = form  # of one of them
        self.space = form.pointer.type.space
        self.memory = _MEMORIES[self.space] if self.space < len(_MEMORIES) else 0
        self.origin = origin  # the argument, symbol or alloca that they point into, if that is known
        self.is_exclusive = is_exclusive  # the origin is reached through no other argument or symbol

    def may_alias(self, other: Family) -> bool:
        if self.memory != other.memory and self.memory and other.memory:
            return False
        mine, theirs = self.origin, other.origin
        if mine is None or theirs is None or mine is theirs:
            return True
        if mine.op == ops.SYMBOL and theirs.op == ops.SYMBOL:
            return mine.text == theirs.text or not (self.is_exclusive or other.is_exclusive)
        return not ((self.is_exclusive and mine.op != ops.SYMBOL) or (other.is_exclusive and theirs.op != ops.SYMBOL))


@final
class Access:
    def __init__(self, value: Value, kind: int, family: Family, base: Value, base_offset: int, offset: int) -> None:
        self.value = value
        self.kind = kind
        self.family = family
        self.offset = offset  # within the family
        self.base = base  # the address without its last constant
        self.base_offset = base_offset
        self.type = value.args[1].type if ops.STORE <= value.op <= ops.CMPXCHG else value.type
        self.end = offset + self.type.store_size

    def may_overlap(self, other: Access) -> bool:
        if self.family is other.family:
            return self.offset < other.end and other.offset < self.end
        return self.family.may_alias(other.family)


@final
class AccessFinder:
    def __init__(self, function: Function, module: Module) -> None:
        self.function = function
        self.module = module
        self.numbers: dict[object, int] = {}
        self.families: dict[object, Family] = {}
        self.bases: dict[Value, tuple[Family, int]] = {}
        self.anywhere = Family(LinearForm(Value(ops.UNDEF, types.pointer(types.FLAT), [])), None, False)

    def by_block(self) -> list[list[Access]]:
        found: list[list[Access]] = []
        for block in self.function.blocks:
            accesses: list[Access] = []
            for value in block.values:
                op = value.op
                if ops.LOAD <= op <= ops.CMPXCHG:
                    accesses.append(self._addressed(value))
                elif op == ops.FENCE or (op >= ops.CALL and value.flags & (ops.READS | ops.WRITES)):
                    accesses.append(Access(value, OPAQUE, self.anywhere, value, 0, 0))
            found.append(accesses)
        return found

    def _addressed(self, value: Value) -> Access:
        base, distance = value.args[0], 0
        if base.op == ops.PTRADD and base.args[1].op == ops.CONST:
            base, distance = base.args[0], signed(base.args[1]) * base.imm
        family, base_offset = self.family_of(base)
        kind = ORDERED if value.flags & (ops.VOLATILE | ops.MONOTONIC) else LOAD if value.op == ops.LOAD else STORE
        return Access(value, kind, family, base, base_offset, _wrapped(base_offset + distance, base.type.bits))

    def family_of(self, address: Value) -> tuple[Family, int]:
        """With the address's offset in it."""
        known = self.bases.get(address)
        if known is not None:
            return known
        form = LinearForm(address)
        key = self._key(form)
        family = self.families.get(key)
        if family is None:
            earlier = self.bases.get(form.pointer)  # so that a long chain of steps is not walked for each
            origin = origin_of(form.pointer) if earlier is None else earlier[0].origin
            family = self.families[key] = Family(form, origin, origin is not None and self._is_exclusive(origin))
        placed = self.bases[address] = family, _wrapped(form.offset, form.bits)
        return placed

    def _number(self, value: Value) -> int:
        """Symbols, and intrinsics such as the work item's id, are the same wherever they stand."""
        is_named = value.op == ops.SYMBOL or (value.op == ops.INTRINSIC and not value.args and not value.flags)
        return self.numbers.setdefault((value.op, value.text) if is_named else value, len(self.numbers))

    def _key(self, form: LinearForm) -> object:
        pointer = self._number(form.pointer)
        if not form.terms:
            return pointer
        key = [(term.scale << 32) + (self._number(term.value) << 8) + term.extension for term in form.terms]
        key.sort()
        key.append(pointer)
        addends = [(term.value, term.extension, term.scale, term.addend) for term in form.terms if term.addend]
        return tuple(key), tuple(addends)

    def _is_exclusive(self, origin: Value) -> bool:
        if origin.op == ops.ARGUMENT:
            return self.function.params[origin.imm].has("noalias")
        variable = self.module.variables.get(origin.text)
        # All the LDS arrays that are only declared begin at the same address.
        return variable is None or variable.initialiser is not None or variable.space != types.LOCAL


def _wrapped(offset: int, bits: int) -> int:
    if -0x40000000 <= offset <= 0x40000000:
        return offset
    half = 1 << (min(bits, 64) - 1)
    return (offset + half) % (2 * half) - half


def origin_of(pointer: Value) -> Value | None:
    origin: Value | None = None
    work = [pointer]
    seen: list[Value] = []
    while work:
        value = work.pop()
        while value.op == ops.PTRADD or value.op == ops.ADDRSPACECAST:
            value = value.args[0]
        if value in seen:
            continue
        seen.append(value)
        if value.op == ops.PHI or value.op == ops.SELECT:
            if len(seen) > _MAX_ORIGIN_STEPS:
                return None
            work += value.args if value.op == ops.PHI else value.args[1:]
        elif origin is None and (value.op == ops.ARGUMENT or value.op == ops.SYMBOL or value.op == ops.ALLOCA):
            origin = value
        else:
            return None
    return origin
