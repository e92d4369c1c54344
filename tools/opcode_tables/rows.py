"""An opcode of one instruction set, and the text of the tables."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import groupby

from wavec.isa.processors import LEVELS

HEADER = "# Written by tools/opcode_tables. Sorted by name. docs/isa.md describes the columns.\n"


@dataclass
class Slot:
    role: str
    type: str
    size: str
    banks: str
    modifiers: bool = False
    half: bool = False

    def __str__(self) -> str:
        size = "" if self.size == "1" or self.type == "mask" else f"[{self.size}]"
        return f"{self.role}:{self.type}{size}{'.l' * self.half}:{self.banks}{'~' * self.modifiers}"


@dataclass
class Row:
    name: str
    unit: str
    defs: list[Slot] = field(default_factory=list)
    srcs: list[Slot] = field(default_factory=list)
    traits: list[str] = field(default_factory=list)  # flags, and settings of the form key=value

    @property
    def operands(self) -> str:
        return " ".join([*map(str, self.defs), "=", *map(str, self.srcs)])


def _ranges(sets: list[str]) -> str:
    order = list(LEVELS)
    runs = [
        [name for _, name in run]
        for _, run in groupby(enumerate(sets), lambda numbered: order.index(numbered[1]) - numbered[0])
    ]
    return ",".join(run[0] if len(run) == 1 else f"{run[0]}..{run[-1]}" for run in runs).replace("gfx", "")


def table_text(rows: list[tuple[str, Row]]) -> str:
    """One line for each name and list of operands; what differs between instruction sets is at its end."""
    lines: dict[tuple[str, str, str], dict[tuple[str, ...], list[str]]] = defaultdict(lambda: defaultdict(list))
    for instruction_set, row in rows:
        lines[row.name, row.operands, row.unit][tuple(row.traits)].append(instruction_set)
    text = HEADER
    for (name, operands, unit), variants in sorted(lines.items(), key=lambda item: item[0][0]):
        common = [trait for trait in next(iter(variants)) if all(trait in traits for traits in variants)]
        clauses = [
            " ".join([_ranges(sets), *(trait for trait in traits if trait not in common)])
            for traits, sets in variants.items()
        ]
        text += " | ".join([name, operands, " ".join([unit, *common]), *clauses]) + "\n"
    return text
