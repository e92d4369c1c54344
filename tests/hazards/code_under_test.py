"""Machine IR text in, the instructions that a pass leaves out."""

from wavec.isa.chips import find_chip
from wavec.isa.printer import format_instruction
from wavec.mir.parser import parse_machine_function


def parsed(mcpu, text, features=""):
    return parse_machine_function("\n".join(line.strip() for line in text.split("|")), find_chip(mcpu, features))


def instructions(function):
    return [instruction for block in function.blocks for instruction in block.instructions]


def added_by(run_pass, function):
    """Runs the pass and returns what it added, each as assembly with the opcode of the original that follows."""
    before = {id(instruction): instruction for instruction in instructions(function)}
    run_pass(function)
    added, waiting = [], []
    for instruction in instructions(function):
        if id(instruction) in before:
            added += [f"{text} > {instruction.opcode.name}" for text in waiting]
            waiting = []
        else:
            waiting.append(format_instruction(instruction, function.chip).strip())
    return added + waiting
