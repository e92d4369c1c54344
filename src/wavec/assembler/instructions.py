"""Instructions whose operands name labels, variables or other symbols."""

from __future__ import annotations

import re

from wavec.assembler.expressions import Value
from wavec.assembler.statements import NAME, split_operands
from wavec.assembler.symbols import Symbols
from wavec.errors import CompileError
from wavec.isa import relocations
from wavec.isa.encoder import encode
from wavec.isa.parser import parse_instruction
from wavec.quoting import assembly_name

_BRANCHES = ("s_branch", "s_cbranch", "s_call_b64", "s_subvector_loop")
_PLACEHOLDER = 0x12345678  # no inline constant, so it takes the place of a literal
_NAMES = re.compile(rf"(?<![\w.]){NAME}(?![\w(:\[])")
_NESTED_EXPRESSION = re.compile(r"(?<=[\[:])[^\[\]:,\s]+")  # as in v[first+1:first+2] and offset:size*4


def assemble_instruction(mnemonic: str, rest: str, symbols: Symbols) -> None:
    operands = split_operands(rest)
    if mnemonic.startswith(_BRANCHES) and operands and re.match(NAME, operands[-1]) and "[" not in operands[-1]:
        _assemble_branch(mnemonic, operands, symbols)
        return
    literal: Value | None = None
    for index, operand in enumerate(operands):
        operand = operands[index] = _NESTED_EXPRESSION.sub(lambda match: _substituted(match[0], symbols), operand)
        if _is_symbolic(operand, symbols):
            value = symbols.evaluate(operand)
            if value.symbol or value.measured:
                if literal is not None:
                    raise CompileError("an instruction has room for one address")
                literal, value = value, Value(_PLACEHOLDER)
            operands[index] = str(value.number)
    _encode(mnemonic, operands, symbols)
    if literal is not None:
        _fill_literal(literal, symbols)


def _is_symbolic(text: str, symbols: Symbols) -> bool:
    names = _NAMES.findall(text)
    is_register = [name[0] != "." and assembly_name(name) != name and name[0] != '"' for name in names]
    return "@" in text or any(n[0] == '"' or (n in symbols and not skip) for n, skip in zip(names, is_register))


def _substituted(text: str, symbols: Symbols) -> str:
    return str(symbols.evaluate(text).constant()) if _is_symbolic(text, symbols) else text


def _encode(mnemonic: str, operands: list[str], symbols: Symbols) -> None:
    chip = symbols.builder.chip
    encode(parse_instruction(f"{mnemonic} {', '.join(operands)}", chip), chip, symbols.builder.out)


def _overwrite_last_word(symbols: Symbols, value: int, size: int) -> None:
    out = symbols.builder.out
    for index in range(size):
        out[len(out) - 4 + index] = value >> 8 * index & 0xFF


def _assemble_branch(mnemonic: str, operands: list[str], symbols: Symbols) -> None:
    target = symbols.evaluate(operands[-1])
    _encode(mnemonic, [*operands[:-1], "0"], symbols)
    words = (symbols.distance(".", target.symbol) + target.number) // 4 if target.symbol else target.number
    if not -0x8000 <= words <= 0x7FFF:
        raise CompileError(f"a branch cannot reach {operands[-1]}, which is {4 * words} bytes away")
    _overwrite_last_word(symbols, words, 2)


def _fill_literal(literal: Value, symbols: Symbols) -> None:
    builder = symbols.builder
    if bytes(builder.out[index] for index in range(-4, 0)) != _PLACEHOLDER.to_bytes(4, "little"):
        raise CompileError("an address can only be a 32-bit literal")
    if literal.relocation not in relocations.RELOCATION_TYPES:
        raise CompileError(f"unknown relocation '@{literal.relocation}'")
    _overwrite_last_word(symbols, 0 if literal.symbol else literal.number, 4)
    if literal.symbol:
        builder.relocate(
            builder.offset() - 4, relocations.RELOCATION_TYPES[literal.relocation], literal.symbol, literal.number
        )
