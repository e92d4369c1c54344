"""Leads branches past the blocks that only branch on, and joins the blocks that always run one after the other."""

from wavec.isa.opcode import BRANCH
from wavec.mir.function import NO_BLOCKS, MachineBlock, MachineFunction
from wavec.mir.queries import first_branch


def simplify_graph(function: MachineFunction) -> bool:
    """Returns whether a conditional branch went. The lanes' graph is dropped."""
    # By label: the first block on the way from it that does something.
    destinations: list[MachineBlock | None] = [None] * function.label_count
    latches: list[MachineBlock] = []
    lost_branch = False
    for block in reversed(function.blocks):
        block.lane_preds = block.lane_succs = NO_BLOCKS
        block.preds.clear()
        if not _goes_back(block):
            lost_branch |= _redirect(block, destinations)
        if _goes_back(block):  # its header's destination is not known yet
            latches.append(block)
        only_branches = len(block.instructions) == 1 and block.instructions[0].opcode.flags & BRANCH != 0
        destinations[block.label] = block.succs[0] if only_branches else block
    headers: set[MachineBlock] = set()
    for latch in latches:
        lost_branch |= _redirect(latch, destinations)
        headers.update([succ for succ in latch.succs if succ.index <= latch.index])
    _join_straight_lines(function, headers)
    return lost_branch


def _goes_back(block: MachineBlock) -> bool:
    return any(succ.index <= block.index for succ in block.succs)


def _redirect(block: MachineBlock, destinations: list[MachineBlock | None]) -> bool:
    code, succs = block.instructions, block.succs
    succs.clear()
    for index in range(first_branch(block), len(code)):
        destination = destinations[code[index].target]
        assert destination is not None
        succs.append(destination)
        code[index].target = destination.label
    if len(succs) != 2 or succs[0] is not succs[1]:
        return False
    del code[-2]
    del succs[0]
    return True


def _join_straight_lines(function: MachineFunction, headers: set[MachineBlock]) -> None:
    """Takes blocks without preds, and drops those that get none."""
    kept = function.blocks[:1]
    for block in function.blocks[1:]:
        last = kept[-1]
        follows = block in last.succs
        if follows and len(last.succs) == 1 and not block.preds and block not in headers:
            last.instructions.pop()
            last.instructions.extend(block.instructions)
            last.succs = block.succs
        elif follows or block.preds or block in headers:
            _link(last)
            block.index = len(kept)
            kept.append(block)
    _link(kept[-1])
    function.blocks = kept


def _link(block: MachineBlock) -> None:
    for succ in block.succs:
        succ.preds.append(block)
