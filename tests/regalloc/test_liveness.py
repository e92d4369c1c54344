"""Live ranges, which step over whole stretches of blocks, agree with a plain search of the graphs."""

import pytest
from machine_programs import random_function

from wavec.backend.registers.liveness import Liveness
from wavec.isa.chips import find_chip
from wavec.isa.operands import SGPR, VGPR
from wavec.mir.queries import phi_preds, words_of


def blocks_that_read(function):
    """By word. A phi reads at the end of its predecessor."""
    readers = {}
    for block in function.blocks:
        reads = [(word, block) for each in block.instructions for source in each.srcs for word in words_of(source)]
        reads += [pair for phi in block.phis for pair in zip(phi.srcs, phi_preds(block, phi))]
        for word, reader in reads:
            readers.setdefault(word, set()).add(reader)
    return readers


def blocks_entered_alive(life, readers):
    found, work = set(), list(readers)
    while work:
        block = work.pop()
        if block.index > life.block and block not in found:
            found.add(block)
            work += block.preds if life.word.bank == SGPR else block.lane_preds
    return found


@pytest.mark.parametrize("seed", range(40))
def test_ranges_and_counts_agree_with_a_search(seed):
    function = random_function(seed, find_chip("gfx1100"), statements=60, live=8)
    liveness, readers = Liveness(function), blocks_that_read(function)
    entering = {block: [phi.defs[0] for phi in block.phis if phi.defs[0] in readers] for block in function.blocks}
    for life in liveness.lives:
        expected = blocks_entered_alive(life, readers.get(life.word, []))
        later = [span for span in liveness.spans[life.block + 1 :] if span.has_lanes or life.word.bank == SGPR]
        assert {span.block for span in later if life.covers(span.start)} == expected
        for block in expected:
            entering[block].append(life.word)
    for span in liveness.spans:
        banks = [word.bank for word in entering[span.block]]
        assert (span.sgprs, span.vgprs) == (banks.count(SGPR), banks.count(VGPR))
    assert any(block.wave_top < block.index - 1 for block in function.blocks)
