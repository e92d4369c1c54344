"""Scalar memory instructions."""

import numpy as np

from wavec.emulator.arrays import I64, U32, U64, Array, expand, uniform
from wavec.emulator.buffers import Resource
from wavec.emulator.faults import NotModelled
from wavec.emulator.memory import Piece
from wavec.emulator.operands import reader, words_reader, words_writer
from wavec.emulator.transfer import Atomic, load_words, width_of
from wavec.emulator.waves import Step, Waves
from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import STORES


class _ScalarAccess:
    """One address for each wave, or one for all of them. Pieces name a wave by its lane 0."""

    def __init__(self, instruction: Instruction, chip: Chip) -> None:
        name = instruction.opcode.name
        self.chip = chip
        self.atomic = Atomic(name) if "_atomic_" in name else None
        self.size, self.signed = (self.atomic.size, False) if self.atomic else width_of(name)
        self.is_buffer = name.startswith("s_buffer")
        self.stores = bool(instruction.opcode.flags & STORES)
        self.read_base = reader(instruction.srcs[0], 4 if self.is_buffer else 2)
        self.read_soffset = reader(instruction.srcs[1], 1)
        self.offset = uniform(instruction.offset, U64)
        self.alignment = ~U64.type(min(self.size, 4) - 1)  # the hardware ignores the low bits
        self.read_data = words_reader(instruction.srcs[2]) if self.stores else None
        self.write = words_writer(instruction.defs[0]) if instruction.defs else None

    def _locate(self, waves: Waves, displacement: int, size: int) -> tuple[int, list[Piece]]:
        base, offset = self.read_base(waves), self.read_soffset(waves) + self.offset
        inside = None
        if self.is_buffer:
            resource = Resource(base, self.chip)
            base, offset = resource.base.view(U64), (offset & self.alignment) + U64.type(displacement)
            inside = offset.view(I64) < np.maximum(resource.stride, 1) * resource.records
        addresses = (base + offset) & self.alignment
        count = waves.count if self.stores or (inside is not None and len(inside) > 1) else len(addresses)
        addresses = (addresses if len(addresses) == count else expand(addresses, (count, 1)))[:, 0]
        lanes = np.arange(0, count * waves.lanes, waves.lanes)
        pieces = []
        if inside is not None and not inside.all():
            inside = expand(inside, (count, 1))[:, 0]
            pieces.append(Piece(None, addresses[~inside], lanes[~inside]))
            addresses, lanes = addresses[inside], lanes[inside]
        if len(addresses):
            # Compilers widen a load to a power of two where that cannot cross into another page.
            slack = 1 if self.stores else size & -size
            pieces += waves.batch.memory.locate(addresses, lanes, size, self.stores, slack)
        return count, pieces

    def _transfer(self, waves: Waves, displacement: int, size: int) -> list[Array]:
        count, pieces = self._locate(waves, displacement, size)
        data = self.read_data(waves)[displacement // 4 :] if self.read_data else []
        results = np.zeros((-(-size // 4), count, 1), U32)
        for piece in pieces:
            assert piece.lanes is not None
            rows = slice(None) if len(pieces) == 1 else piece.lanes // waves.lanes
            words = [waves.pick(word, piece.lanes) for word in data]
            if self.atomic:
                results[:, rows, 0] = self.atomic.apply(piece, words)
            elif not self.stores:
                results[:, rows, 0] = load_words(piece, size, self.signed)
            elif piece.memory is not None:
                piece.memory.store(piece.offsets, size, words[: size // 4])
        return list(results)

    def run(self, waves: Waves) -> None:
        if self.is_buffer and self.size > 4 and not self.atomic:  # each word has its own range check
            words = [self._transfer(waves, displacement, 4)[0] for displacement in range(0, self.size, 4)]
        else:
            words = self._transfer(waves, 0, self.size)
        if self.write:
            self.write(waves, words)


def scalar_memory_step(instruction: Instruction, chip: Chip) -> Step:
    if instruction.opcode.name.startswith("s_scratch"):
        raise NotModelled("scalar accesses to scratch are not modelled")
    return _ScalarAccess(instruction, chip).run
