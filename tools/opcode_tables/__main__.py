"""Rewrites the opcode tables."""

from collections import defaultdict
from pathlib import Path

from wavec.isa import formats
from wavec.isa.processors import LEVELS
from wavec.isa.tables import table_of

from . import facts
from .alu import SHORT_FORMATS, Probe, describe_alu, size_of
from .discover import Example, Line, dual_numbers, find_examples
from .llvm_mc import assemble
from .memory import describe_memory, variant_of
from .names import canonical_name
from .rows import Row, table_text

DATA = Path(__file__).resolve().parents[2] / "src/wavec/isa/data"


def _name_of(example: Example, level: int) -> str:
    line = example.line
    name = canonical_name(line.stem, level, size_of(line.operands[0]) if line.operands else 0)
    variant = variant_of(example)
    return name.replace("_load_", "_load_lds_") if variant == "lds" else f"{name}_rtn" if variant else name


def _examples_by_name(instruction_set: str, features: str = "") -> dict[str, list[Example]]:
    """The first example of each encoding of each opcode, the widest encoding first."""
    found: dict[str, dict[int, Example]] = defaultdict(dict)
    for example in find_examples(instruction_set, features):
        if not facts.LEFT_OUT.match(example.line.stem):
            found[_name_of(example, LEVELS[instruction_set])].setdefault(example.layout.format, example)
    for encodings in found.values():
        if formats.VINTRP in encodings:
            encodings.pop(formats.VOP3, None)
    return {
        name: sorted(encodings.values(), key=lambda example: example.layout.format in SHORT_FORMATS)
        for name, encodings in found.items()
    }


def _describe(name: str, examples: list[Example], level: int, probe: Probe) -> Row:
    first = examples[0]
    is_alu = first.layout.format <= formats.VINTERP
    row = describe_alu(name, examples, level, probe) if is_alu else describe_memory(name, first, level)
    result_words = size_of(first.line.operands[0]) if first.line.operands else 0
    cost = facts.cost_of(name, level)
    encodings = [f"{formats.FORMAT_NAMES[example.layout.format]}={example.number}" for example in reversed(examples)]
    traits = [*encodings, *facts.flags_of(name, level, result_words), *row.traits]
    if first.line.stem != name.removesuffix("_rtn"):
        traits.append(f"as={first.line.stem}")
    row.traits = list(dict.fromkeys(traits + [f"cost={cost}"] * (cost > 1)))
    return row


def _add_wave64_sizes(rows: dict[str, Row], instruction_set: str) -> None:
    """A matrix spread over twice the lanes takes half the registers."""
    for name, examples in _examples_by_name(instruction_set, "+wavefrontsize64").items():
        if name.startswith(("v_wmma", "v_swmmac", "global_load_tr")):
            row = rows[name]
            slots = row.defs if name.startswith("global") else row.defs + row.srcs
            operands = examples[0].line.operands
            for slot, operand in zip(slots, (*operands, operands[0]), strict=False):
                if slot.size != str(size_of(operand)):
                    slot.size += f"/{size_of(operand)}"


def describe_set(instruction_set: str) -> list[Row]:
    level = LEVELS[instruction_set]
    examples = _examples_by_name(instruction_set)

    # A first pass only collects the questions, so that llvm-mc answers them all in one run.
    questions: list[Line] = []
    for name in examples:
        _describe(name, examples[name], level, questions.append)
    answers = assemble(instruction_set, "", [str(line) for line in questions])
    codes = {text: answer.code for text, answer in answers.items()}
    rows = {name: _describe(name, examples[name], level, lambda line: codes.get(str(line))) for name in examples}

    for name, row in rows.items():
        if facts.swapped_name(name) in rows:
            row.traits.append("commutes" if facts.swapped_name(name) == name else f"swapped={facts.swapped_name(name)}")
    for mnemonic, number in dual_numbers(instruction_set).items():
        if canonical_name(mnemonic, level, 1) in rows:
            rows[canonical_name(mnemonic, level, 1)].traits.append(f"dual={number}")
    if level >= 1100:
        _add_wave64_sizes(rows, instruction_set)
    return list(rows.values())


def main() -> None:
    tables: dict[str, list[tuple[str, Row]]] = defaultdict(list)
    for instruction_set in LEVELS:
        for row in describe_set(instruction_set):
            tables[table_of(row.name)].append((instruction_set, row))
    for table, rows in tables.items():
        (DATA / f"{table}.txt").write_text(table_text(rows))


if __name__ == "__main__":
    main()
