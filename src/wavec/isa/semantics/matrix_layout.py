"""Where the elements of matrices lie. A place is an item, which counts the elements within a lane, and a lane."""

import re
from dataclasses import dataclass
from functools import cache

import numpy as np

from wavec.isa.chips import Chip
from wavec.isa.opcode import Opcode
from wavec.isa.semantics.algebra import Term
from wavec.isa.semantics.number_formats import element_bits

_NAME = re.compile(r"v_([a-z]+)(_scale)?_([a-z]+\d+)_(\d+)x\d+x(\d+)(?:_\d+b)?_?(\w+?)(?:_1k)?")


@dataclass(frozen=True)
class Shape:
    wmma: bool  # one of RDNA's opcodes, and not of CDNA's
    sparse: bool
    scaled: bool
    replicated: bool  # every 16 lanes hold all of A and B, as on gfx11
    legacy_fields: bool  # blgp never holds negations
    result: str
    factors: tuple[str, str]
    size: int  # M and N
    depth: int  # K
    blocks: int
    lanes: int

    @staticmethod
    def of(opcode: Opcode, chip: Chip) -> Shape:
        match = _NAME.fullmatch(opcode.name)
        assert match is not None, opcode.name
        family, scaled, result, size, depth, factors = match.groups()
        wmma, types = "wmma" in family, factors.split("_")
        blocks = 1 if wmma else opcode.defs[0].size * 32 * 64 // (element_bits(result) * int(size) ** 2)
        return Shape(
            wmma=wmma,
            sparse=family.startswith("s"),
            scaled=bool(scaled),
            replicated=chip.generation == 11,
            legacy_fields=chip.level < 940,
            result=result,
            factors=(types[0], types[-1]),
            size=int(size),
            depth=int(depth),
            blocks=blocks,
            lanes=chip.wave_size,
        )


def _items_per_lane(shape: Shape, bits: int) -> int:
    """Of a dense factor. A lane holds at least a word of one, even if that leaves lanes unused."""
    count = shape.size * shape.depth * shape.blocks // shape.lanes
    return max(count, (64 if shape.sparse else 32) // bits) if shape.wmma else count


def sparse_items(shape: Shape) -> int:
    return _items_per_lane(shape, element_bits(shape.factors[0])) // 2


@cache
def factor_places(shape: Shape, index: int, bits: int) -> tuple[Term, Term]:
    """By block, row of A or column of B, and k. A sparse A is laid out as it is after its expansion."""
    block, row, k = np.indices((shape.blocks, shape.size, shape.depth))
    if shape.replicated:
        return k, row
    count = _items_per_lane(shape, bits)
    if shape.wmma:
        # Any order of k gives the same product if A and B share it, and they do.
        return k % count, row + 16 * (k // count)
    # Eight words are read as two runs of four, except those of an expanded A.
    run = count // 2 if count * bits == 256 and not (shape.sparse and index == 0) else count
    groups = 64 // (shape.size * shape.blocks)
    return k % run + run * (k // (run * groups)), row + shape.size * (block + shape.blocks * (k // run % groups))


@cache
def result_places(shape: Shape, high_half: bool) -> tuple[Term, Term]:
    """By block, row and column."""
    block, row, column = np.indices((shape.blocks, shape.size, shape.size))
    if shape.replicated:
        item, group = np.divmod(row, shape.lanes // 16)
        return 2 * item + high_half if element_bits(shape.result) == 16 else item, column + 16 * group
    if shape.wmma:
        count = 256 // shape.lanes
        return row % count, column + 16 * (row // 8) + 32 * (row % 8 // count)
    if shape.result == "f64" and shape.blocks > 1:
        return 0 * row, column + shape.size * (block + shape.blocks * row)
    height = 1 if shape.result == "f64" else 4
    blocks_per_item = -(-64 * height // shape.size**2)
    rows_per_item = 64 // blocks_per_item // shape.size
    row_groups = shape.size // (height * rows_per_item)
    item = row % height + height * (row // (height * rows_per_item) + row_groups * (block // blocks_per_item))
    return item, column + shape.size * (row // height % rows_per_item + rows_per_item * (block % blocks_per_item))
