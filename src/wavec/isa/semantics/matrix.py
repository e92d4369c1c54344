"""MFMA, SMFMAC, WMMA and SWMMAC: D = A * B + C, with each matrix spread over the lanes of a wave. For arrays only.

Sums are formed in double precision and rounded once; the manuals do not give the hardware's order of addition.
"""

from collections.abc import Sequence

import numpy as np

from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import Opcode
from wavec.isa.semantics import matrix_layout as layout
from wavec.isa.semantics.algebra import Term
from wavec.isa.semantics.number_formats import decode, element_bits, encode, repack, unpack

_CHOSEN_FORMATS = ("fp8", "bf8", "fp6", "bf6", "fp4")  # by cbsz for A and blgp for B, in the f8f6f4 opcodes
_LANES = np.arange(64)
# The lane that each lane of B is read from, by blgp.
_B_LANES = (_LANES, _LANES % 32, _LANES % 32 + 32, (_LANES + 16) % 64, *(_LANES % 16 + 16 * n for n in range(4)))


class MatrixMeaning:
    """Call it with the instruction and its sources. These and the result have the shape (words, waves, lanes)."""

    def __init__(self, opcode: Opcode, chip: Chip) -> None:
        self.chip = chip
        self.shape = layout.Shape.of(opcode, chip)

    def __call__(self, instruction: Instruction, sources: Sequence[Term]) -> Term:
        shape = self.shape
        a, b = (self._factor(instruction, sources, index) for index in (0, 1))
        accumulator = sources[3 if shape.sparse else 2]
        places = layout.result_places(shape, high_half=bool(instruction.op_sel & 4))
        items = self._items(accumulator, shape.result, signed=True)
        c = self._modified_accumulator(instruction, _gather(items, places))
        items[places[0], :, places[1]] = np.moveaxis(a @ np.swapaxes(b, -1, -2) + c, 0, -1)
        result = self._words(items, instruction.clamp)
        if shape.replicated and element_bits(shape.result) == 16:
            kept = 0xFFFF if instruction.op_sel & 4 else 0xFFFF0000
            return result & (kept ^ 0xFFFFFFFF) | accumulator & kept
        return result

    def _factor(self, instruction: Instruction, sources: Sequence[Term], index: int) -> Term:
        """A, or B transposed, with the shape (waves, blocks, rows, K)."""
        shape, name = self.shape, self.shape.factors[index]
        if name == "f8f6f4":
            name = _CHOSEN_FORMATS[instruction.field(("cbsz", "blgp")[index])]
        items = self._items(sources[index], name, signed=name[:2] != "iu" or bool(instruction.neg >> index & 1))
        items = self._modified_factor(instruction, items, index)
        if shape.sparse and index == 0:
            items = self._expanded(instruction, items, sources[2])
        matrix = _gather(items, layout.factor_places(shape, index, element_bits(name)))
        return matrix * self._scales(instruction, sources[3 + index], index) if shape.scaled else matrix

    def _items(self, words: Term, name: str, signed: bool) -> Term:
        """The elements of each lane as doubles, with the shape (items, waves, lanes)."""
        bits = element_bits(name)
        if bits == 64:
            return (words[0::2].astype(np.uint64) | words[1::2].astype(np.uint64) << 32).view(np.float64)
        codes = words if bits == 32 else np.stack(unpack(words, bits, 32 * len(words) // bits))
        if name[0] == "i":
            return np.where(signed & (codes >> bits - 1 != 0), codes - 2.0**bits, codes)
        return decode(codes & 0xFFFFE000, "f32", self.chip) if name == "xf32" else decode(codes, name, self.chip)

    def _words(self, items: Term, saturate: bool) -> Term:
        name = self.shape.result
        if name == "i32":
            return (np.clip(items, -(2**31), 2**31 - 1) if saturate else items).astype(np.int64).astype(np.uint32)
        if name == "f64":
            bits = items.view(np.uint64)
            return np.stack([bits, bits >> 32], axis=1).astype(np.uint32).reshape(-1, *bits.shape[1:])
        codes = encode(items, name, self.chip)
        return codes if name == "f32" else np.stack(repack(codes, 16))

    def _modified_factor(self, instruction: Instruction, items: Term, index: int) -> Term:
        shape = self.shape
        if shape.wmma:
            if element_bits(shape.factors[index]) == 16:
                for half, bits in enumerate((instruction.neg, instruction.abs)):
                    if bits >> index & 1:
                        items[half::2] *= -1
            return items
        if shape.result == "f64":
            return -items if self._negations(instruction) >> index & 1 else items
        if shape.sparse or shape.factors[0] == "f8f6f4":
            return items
        if index == 1:
            return items[..., _B_LANES[instruction.field("blgp")]] if instruction.field("blgp") else items
        # In each run of 2 ** cbsz blocks, block number abid stands for them all.
        run = shape.size << instruction.field("cbsz")
        if run == shape.size:
            return items
        return items[..., (_LANES // run * run + shape.size * instruction.field("abid") + _LANES % shape.size) % 64]

    def _modified_accumulator(self, instruction: Instruction, c: Term) -> Term:
        if self.shape.wmma and instruction.abs & 4:
            c = np.abs(c)
        return -c if self._negations(instruction) & 4 else c

    def _negations(self, instruction: Instruction) -> int:
        """The double-precision opcodes keep theirs in the blgp field."""
        in_field = self.shape.result == "f64" and not self.shape.legacy_fields
        return instruction.neg | (instruction.field("blgp") if in_field else 0)

    def _expanded(self, instruction: Instruction, items: Term, indices: Term) -> Term:
        """Each pair of items becomes four, where two 2-bit indices say which of the four are not zero."""
        count = layout.sparse_items(self.shape)
        if self.shape.wmma:
            chosen_set = instruction.op_sel & 3
        else:
            chosen_set = 0 if instruction.field("cbsz") & 3 else instruction.field("abid")
        places = np.stack(unpack([indices[0] >> 2 * count * chosen_set % 32], 2, count))
        pairs = [np.where(places == place, items[:count], 0) for place in range(4)]
        return np.stack([pair[0::2] + pair[1::2] for pair in pairs], axis=1).reshape(-1, *items.shape[1:])

    def _scales(self, instruction: Instruction, words: Term, index: int) -> Term:
        """One power of two for each run of 32 elements in a row."""
        byte = (instruction.op_sel >> index & 1) | (instruction.op_sel_hi >> index & 1) << 1
        exponents = (words[0] >> 8 * byte & 255).astype(np.int32)
        scales = np.where(exponents == 255, np.nan, np.ldexp(1.0, exponents - 127))
        row, k = np.indices((self.shape.size, self.shape.depth))
        return scales[:, np.newaxis, row + self.shape.size * (k // 32)]


def _gather(items: Term, places: tuple[Term, Term]) -> Term:
    return np.moveaxis(items, 1, 0)[:, places[0], places[1]]
