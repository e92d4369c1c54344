"""Merges loads, and stores, of adjacent bytes into vector accesses.

A merged load stands where the first of its loads stood, and a merged store where the last of its stores did.
"""

from wavec.ir import ops, types
from wavec.ir.types import Type
from wavec.ir.values import Value
from wavec.native import Final, final
from wavec.optimise.accesses import LOAD, OPAQUE, STORE, Access, Family
from wavec.optimise.editor import Editor
from wavec.optimise.pieces import alignment_at, concatenate, extract, is_plain
from wavec.optimise.unit import Unit

_VECTOR_BYTES: Final = 16
_SCALAR_BYTES: Final = 64
_SIZES: Final = (2, 4, 8, 12, 16, 32, 64)
_MAX_OPEN_GROUPS: Final = 32
_MAX_MEMBERS: Final = 128
_UNIFORM_DEPTH: Final = 6


@final
class _Group:
    """Accesses of one family, in their order, that may all move to the place of any other."""

    def __init__(self, family: Family) -> None:
        self.family = family
        self.members: list[Access] = []
        self.passed: list[Access] = []  # for loads: the family's stores since the first member


def merge_loads(unit: Unit) -> bool:
    return _Merger(unit, LOAD).run()


def merge_stores(unit: Unit) -> bool:
    """Also drops a store that a later one overwrites unread."""
    return _Merger(unit, STORE).run()


@final
class _Merger:
    def __init__(self, unit: Unit, kind: int) -> None:
        self.unit = unit
        self.kind = kind
        self.editor = Editor(unit.function)
        self.groups: dict[Family, _Group] = {}
        self.moved: dict[Access, Access] = {}  # each merged load, to the one whose place it has taken

    def run(self) -> bool:
        for index, accesses in enumerate(self.unit.accesses):
            if len(accesses) > 1:
                for access in accesses:
                    self._visit(access)
                self._close(list(self.groups.values()))
                if self.moved:
                    self.unit.accesses[index] = self._in_new_order(accesses)
        return self.editor.commit()

    def _in_new_order(self, accesses: list[Access]) -> list[Access]:
        places: dict[Access, list[Access]] = {}
        for access in accesses:
            places.setdefault(self.moved.pop(access, access), []).append(access)
        return [access for together in places.values() for access in together]

    def _visit(self, access: Access) -> None:
        if self.groups and not (access.kind == LOAD and self.kind == LOAD):
            self._close([group for group in self.groups.values() if self._is_stopped_by(group, access)])
        if access.kind != self.kind or not is_plain(access.type):
            return
        group = self.groups.get(access.family)
        if group is not None and (len(group.members) >= _MAX_MEMBERS or _overlaps_any(access, group.passed)):
            self._close([group])
            group = None
        if group is None:
            if len(self.groups) >= _MAX_OPEN_GROUPS:
                self._close([next(iter(self.groups.values()))])
            group = self.groups[access.family] = _Group(access.family)
        group.members.append(access)

    def _is_stopped_by(self, group: _Group, access: Access) -> bool:
        if access.kind > STORE:
            only_reads = access.kind == OPAQUE and access.value.op != ops.FENCE and not access.value.flags & ops.WRITES
            return not (only_reads and self.kind == LOAD)
        if group.family is not access.family:
            return group.family.may_alias(access.family)
        if self.kind == LOAD:
            group.passed.append(access)
            return len(group.passed) > _MAX_MEMBERS
        for index, member in enumerate(group.members):
            if member.may_overlap(access):
                if access.kind == LOAD or member.offset < access.offset or member.end > access.end:
                    return True
                self.editor.remove(group.members.pop(index).value)
                return _overlaps_any(access, group.members)
        return False

    def _close(self, groups: list[_Group]) -> None:
        for group in groups:
            del self.groups[group.family]
            if len(group.members) > 1:
                self._merge_runs(group.members)

    def _merge_runs(self, members: list[Access]) -> None:
        order = sorted([(members[index].offset << 8) + index for index in range(len(members))])
        ranks = [key & 0xFF for key in order]
        by_offset = [members[rank] for rank in ranks]
        start = 0
        while start < len(by_offset) - 1:
            end = self._end_of_run(by_offset, start)
            if end - start > 1:
                run = by_offset[start:end]
                if self.kind == LOAD:
                    self._merge_loads(run, members[min(ranks[start:end])])
                else:
                    self._merge_stores(run, members[max(ranks[start:end])])
            start = end

    def _end_of_run(self, accesses: list[Access], start: int) -> int:
        """The longest run from `start` on that is worth making one access of."""
        first = accesses[start]
        best = start + 1
        if accesses[best].offset != first.end:
            return best
        limit = self._widest(first)
        for index in range(start + 1, len(accesses)):
            size = accesses[index].end - first.offset
            if accesses[index].offset != accesses[index - 1].end or size > limit:
                break
            if size in _SIZES and self._is_aligned_enough(accesses[start : index + 1], size):
                best = index + 1
        return best

    def _widest(self, access: Access) -> int:
        space = access.family.space
        if space == types.PRIVATE and not self.unit.target.chip.has_architected_flat_scratch:
            return 4
        is_read_only = space == types.CONSTANT or access.value.flags & (ops.NOCLOBBER | ops.INVARIANT) != 0
        if self.kind == LOAD and is_read_only and self._looks_uniform(access.base, _UNIFORM_DEPTH):
            return _SCALAR_BYTES
        return _VECTOR_BYTES

    def _looks_uniform(self, value: Value, depth: int) -> bool:
        """Only a guess: the back end splits a load that turns out too wide."""
        if value.op == ops.ARGUMENT:
            return self.unit.function.is_kernel or self.unit.function.params[value.imm].has("inreg")
        if value.op == ops.INTRINSIC:
            return value.text.startswith("amdgcn.workgroup.id") or value.text.endswith((".ptr", "readfirstlane"))
        if value.op == ops.PHI:
            return any(arg.op == ops.CONST for arg in value.args)
        return depth > 0 and value.op <= ops.LOAD and all(self._looks_uniform(arg, depth - 1) for arg in value.args)

    def _is_aligned_enough(self, run: list[Access], size: int) -> bool:
        if _alignment(run) >= min(size, 4):
            return True
        space = run[0].family.space
        return self.unit.target.chip.unaligned_global and (space == types.GLOBAL or space == types.CONSTANT)

    def _address(self, run: list[Access], place: Access) -> Value:
        self.editor.anchor = place.value
        if place is run[0]:
            return place.value.args[0]
        return self.editor.offset(place.base, run[0].offset - place.base_offset)

    def _merge_loads(self, run: list[Access], place: Access) -> None:
        editor = self.editor
        whole = editor.emit(ops.LOAD, _merged_type(run), [self._address(run, place)], _alignment(run), _flags(run))
        for access in run:
            self.moved[access] = place
            editor.anchor = access.value
            part = extract(editor, whole, access.offset - run[0].offset, access.type)
            part.zeros |= access.value.zeros
            editor.replace(access.value, part)

    def _merge_stores(self, run: list[Access], place: Access) -> None:
        editor = self.editor
        address = self._address(run, place)
        whole = concatenate(editor, [access.value.args[1] for access in run], _merged_type(run))
        editor.emit(ops.STORE, types.VOID, [address, whole], _alignment(run), _flags(run))
        for access in run:
            editor.remove(access.value)


def _overlaps_any(access: Access, others: list[Access]) -> bool:
    for other in others:
        if access.may_overlap(other):
            return True
    return False


def _alignment(run: list[Access]) -> int:
    return max([alignment_at(access.value.imm, access.offset - run[0].offset) for access in run])


def _flags(run: list[Access]) -> int:
    flags = ops.PROMISES
    for access in run:
        flags &= access.value.flags
    return flags


def _merged_type(run: list[Access]) -> Type:
    element = run[0].type.scalar
    if element.kind == types.POINTER or any(access.type.scalar is not element for access in run):
        width = 4
        for access in run:
            width = alignment_at(width, access.type.store_size)
        element = types.integer(8 * width)
    return types.vector(element, (run[-1].end - run[0].offset) // element.store_size)
