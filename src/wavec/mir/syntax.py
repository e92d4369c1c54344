"""What the printer and the parser of machine IR agree on. docs/machine-ir.md describes the text."""

from wavec.isa import operands
from wavec.isa.opcode import ENDS_FLOW
from wavec.mir import slots
from wavec.mir.function import MachineBlock, MachineFunction
from wavec.native import Final

KINDS: Final = ("kernel", "function", "shader")  # by MachineFunction.kind
CONVENTIONS: Final = ("amdgpu_kernel", "ccc", "amdgpu_cs")  # the default for each kind
BANK_LETTERS: Final = {
    operands.SGPR: "s",
    operands.VGPR: "v",
    operands.AGPR: "a",
    slots.LANE_SLOT: "l",
    slots.STACK_SLOT: "m",
}
SLOT_FILES: Final = {"lane": slots.LANE_SLOT, "stack": slots.STACK_SLOT}
# The first register and the number of registers that each letter names.
REGISTER_FILES: Final = {
    "s": (0, operands.VCC),
    "v": (operands.FIRST_VGPR, 256),
    "a": (operands.FIRST_AGPR, 256),
    "r": (0, operands.REGISTER_COUNT),
}
NAMED_REGISTERS: Final = {
    "vcc": (operands.VCC, 2),
    "vcc_lo": (operands.VCC, 1),
    "vcc_hi": (operands.VCC + 1, 1),
    "exec": (operands.EXEC, 2),
    "exec_lo": (operands.EXEC, 1),
    "exec_hi": (operands.EXEC + 1, 1),
    "m0": (operands.M0, 1),
    "null": (operands.NULL, 1),
    "scc": (operands.SCC, 1),
}
EDGE_LISTS: Final = ("succs", "preds", "lane_succs", "lane_preds")  # each one's default follows from those before

# Written in a place of their own, or derived from the rest.
_NOT_PROPERTIES: Final = ("name", "kind", "position", "target", "label", "index", "triple", "word_count", "label_count")
_LIST_PROPERTIES: Final = ("inputs", "callees", "tail_callees", "required_workgroup_size")


def property_names(holder: object) -> list[str]:
    """The attributes written as `name=value`. A new number, flag or string on a class needs no change here."""
    return [
        name
        for name in dir(holder)
        if not name.startswith("_")
        and name not in _NOT_PROPERTIES
        and (name in _LIST_PROPERTIES or isinstance(getattr(holder, name), (int, str, bytes)))
    ]


def default_edges(function: MachineFunction, which: str) -> list[list[MachineBlock]]:
    """For each block, what its edge list `which` holds unless the text says otherwise."""
    blocks = function.blocks
    if which == "succs":
        return _branch_targets(blocks)
    if which == "lane_succs":
        return [[succ for succ in block.succs if block.has_lanes and succ.has_lanes] for block in blocks]
    preds: dict[int, list[MachineBlock]] = {block.label: [] for block in blocks}
    for block in blocks:
        for succ in block.succs if which == "preds" else block.lane_succs:
            preds.setdefault(succ.label, []).append(block)
    return [preds[block.label] for block in blocks]


def _branch_targets(blocks: list[MachineBlock]) -> list[list[MachineBlock]]:
    by_label = {block.label: block for block in blocks}
    result: list[list[MachineBlock]] = []
    for index, block in enumerate(blocks):
        code = block.instructions
        targets = [by_label[instruction.target] for instruction in code if instruction.target in by_label]
        if not (code and code[-1].opcode.flags & ENDS_FLOW):
            targets += blocks[index + 1 : index + 2]
        result.append(list(dict.fromkeys(targets)))
    return result
