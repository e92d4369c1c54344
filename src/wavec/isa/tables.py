"""Reads opcodes from the tables."""

from __future__ import annotations

from wavec.isa.opcode import Opcode


class OpcodeTable:
    def __init__(self, instruction_set: str, mask_words: int) -> None:
        self.opcodes: dict[str, Opcode] = {}

    def find(self, name: str) -> Opcode | None:
        return self.opcodes.get(name)
