"""Replaces a load by what an earlier load or store has shown to be there."""

from wavec.ir import ops, types
from wavec.ir.values import Block
from wavec.native import Final, final
from wavec.optimise.accesses import LOAD, STORE, Access, Family
from wavec.optimise.editor import Editor
from wavec.optimise.pieces import is_plain, reinterpret
from wavec.optimise.unit import Unit

_MAX_FAMILIES: Final = 32
_MAX_OFFSETS: Final = 64


@final
class _Contents:
    """The accesses whose values memory still holds."""

    def __init__(self) -> None:
        self.families: dict[Family, dict[int, Access]] = {}

    def copy(self) -> _Contents:
        copy = _Contents()
        copy.families = {family: offsets.copy() for family, offsets in self.families.items()}
        return copy

    def find(self, load: Access) -> Access | None:
        offsets = self.families.get(load.family)
        earlier = None if offsets is None else offsets.get(load.offset)
        if earlier is None or earlier.type is load.type:
            return earlier
        return earlier if earlier.end == load.end and is_plain(earlier.type) and is_plain(load.type) else None

    def add(self, access: Access) -> None:
        offsets = self.families.get(access.family)
        if offsets is None or len(offsets) >= _MAX_OFFSETS:
            if len(self.families) >= _MAX_FAMILIES:
                del self.families[next(iter(self.families))]
            offsets = self.families[access.family] = {}
        offsets[access.offset] = access

    def overwrite(self, store: Access) -> None:
        for family in [family for family in self.families if family.may_alias(store.family)]:
            if family is not store.family:
                del self.families[family]
                continue
            offsets = self.families[family]
            for offset in [offset for offset, earlier in offsets.items() if earlier.may_overlap(store)]:
                del offsets[offset]


def remove_redundant_loads(unit: Unit) -> bool:
    editor = Editor(unit.function)
    at_end: dict[Block, _Contents] = {}
    for block in unit.function.blocks:
        accesses = unit.accesses[block.index]
        inherited = _inherited(unit, block, at_end) if unit.is_raw else None
        if inherited is None and not any(access.kind == LOAD for access in accesses[0 if unit.is_raw else 1 :]):
            continue
        contents = at_end[block] = _Contents() if inherited is None else inherited.copy() if accesses else inherited
        unit.accesses[block.index] = [access for access in accesses if not _is_replaced(editor, contents, access)]
    return editor.commit()


def _inherited(unit: Unit, block: Block, at_end: dict[Block, _Contents]) -> _Contents | None:
    """What the dominator leaves, if this block follows it directly or by arms that only load."""
    dominator = block.dominator
    for pred in block.preds:
        if pred is not dominator:
            if len(pred.preds) != 1 or pred.preds[0] is not dominator:
                return None
            if any(access.kind != LOAD for access in unit.accesses[pred.index]):
                return None
    return None if dominator is None else at_end.get(dominator)


def _is_replaced(editor: Editor, contents: _Contents, access: Access) -> bool:
    if access.kind == LOAD:
        earlier = contents.find(access)
        if earlier is not None:
            editor.anchor = access.value
            known = earlier.value.args[1] if earlier.value.op == ops.STORE else earlier.value
            editor.replace(access.value, reinterpret(editor, known.resolved(), access.type))
            return True
    elif access.kind == STORE:
        contents.overwrite(access)
    else:
        contents.families = {key: known for key, known in contents.families.items() if key.space == types.CONSTANT}
        return False
    contents.add(access)
    return False
