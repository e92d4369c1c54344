"""Computes an address as an earlier one plus a constant, which the instruction's offset field then takes."""

from wavec.native import Final
from wavec.optimise.accesses import OPAQUE, Access, Family
from wavec.optimise.editor import Editor
from wavec.optimise.unit import Unit

_NEAR: Final = 2048  # fits the offset field of nearly every memory instruction


def share_bases(unit: Unit) -> bool:
    editor = Editor(unit.function)
    for accesses in unit.accesses:
        if len(accesses) > 1:
            leaders: dict[Family, Access] = {}
            for access in accesses:
                if access.kind != OPAQUE:
                    leader = leaders.setdefault(access.family, access)
                    if leader.base is not access.base:
                        _rebase(editor, access, leader)
    return editor.commit()


def _rebase(editor: Editor, access: Access, leader: Access) -> None:
    distance = access.offset - leader.base_offset
    is_at_hand = access.base.block is not access.value.block
    if is_at_hand and not 0 <= distance < _NEAR:
        return
    editor.anchor = access.value
    access.value.args[0] = editor.offset(leader.base, distance)
    access.base, access.base_offset = leader.base, leader.base_offset
