"""Instructions whose operands name labels, variables or other symbols."""

import re

from wavec.assembler.expressions import FUNCTIONS, Value
from wavec.assembler.statements import NAME, STRING, split_operands
from wavec.assembler.symbols import Symbols
from wavec.errors import CompileError
from wavec.isa import relocations
from wavec.isa.encoder import encode
from wavec.isa.operands import SYMBOL
from wavec.isa.parser import parse_instruction
from wavec.quoting import assembly_name, is_plain_name

_BRANCHES = ("s_branch", "s_cbranch", "s_call_b64", "s_subvector_loop")
_PLACEHOLDER = 0x12345678  # no inline constant, so it takes the place of a literal
_NAMES = re.compile(rf"(?<![\w.]){NAME}(?![\w(:\[])")
# A whole expression without spaces, as in v[first+1:first+2] and offset:size*4.
_NESTED_EXPRESSION = re.compile(rf"{STRING}|(?<=[\[:])([^\[\]:,\s]*[\w)])(?=[\]:,]|\s*\Z|\s+\w)")
# What only the line parser reads: a register range, a modifier, or a call such as vmcnt(n).
_INSTRUCTION_SYNTAX = re.compile(rf"[\[:]|\b(?!(?:{'|'.join(FUNCTIONS)})\()\w+\(")


def assemble_instruction(mnemonic: str, rest: str, symbols: Symbols) -> None:
    operands = split_operands(rest)
    if mnemonic.lower().startswith(_BRANCHES) and operands and _is_expression(operands[-1]):
        _assemble_branch(mnemonic, operands, symbols)
        return
    addresses: list[Value] = []
    for index, operand in enumerate(operands):
        if not _is_expression(operand):
            operand = _NESTED_EXPRESSION.sub(lambda m: _number(m[1], symbols) if m[1] else m[0], operand)
            operands[index] = _NAMES.sub(lambda match: _number(match[0], symbols), operand)
        elif _is_symbolic(operand, symbols):
            value = symbols.evaluate(operand)
            if value.symbol or value.measured:
                addresses.append(value)
                value = Value(_PLACEHOLDER)
            operands[index] = str(value.number)
    _encode(mnemonic, operands, symbols)
    if len(addresses) > 1:
        raise CompileError("an instruction has room for one address")
    if addresses:
        _fill_literal(addresses[0], symbols)


def _is_expression(operand: str) -> bool:
    return not _INSTRUCTION_SYNTAX.search(re.sub(STRING, "", operand))


def _is_symbolic(text: str, symbols: Symbols) -> bool:
    return "@" in text or any(_is_symbol(name, symbols) for name in _NAMES.findall(text))


def _is_symbol(name: str, symbols: Symbols) -> bool:
    if name[0] == '"' or not name.isascii():
        return True
    is_register = is_plain_name(name) and assembly_name(name) != name
    return name in symbols and not is_register


def _number(text: str, symbols: Symbols) -> str:
    return str(symbols.evaluate(text).constant()) if _is_symbolic(text, symbols) else text


def _encode(mnemonic: str, operands: list[str], symbols: Symbols) -> None:
    chip = symbols.builder.chip
    instruction = parse_instruction(f"{mnemonic} {', '.join(operands)}", chip)
    for source in instruction.srcs:
        if source.bank == SYMBOL:  # a mistyped register, more likely than not
            raise CompileError(f"'{source.symbol}' is not defined; an address elsewhere needs @abs32@lo or the like")
    encode(instruction, chip, symbols.builder.out)


def _overwrite_last_word(symbols: Symbols, value: int, size: int) -> None:
    out = symbols.builder.out
    for index in range(size):
        out[len(out) - 4 + index] = value >> 8 * index & 0xFF


def _assemble_branch(mnemonic: str, operands: list[str], symbols: Symbols) -> None:
    target = symbols.evaluate(operands[-1])
    _encode(mnemonic, [*operands[:-1], "0" if target.symbol else str(target.number)], symbols)
    if target.symbol:
        distance = symbols.distance(symbols.here(), target)
        if distance % 4 or not -0x20000 <= distance < 0x20000:
            raise CompileError(f"a branch cannot reach {operands[-1]}, which is {distance} bytes away")
        _overwrite_last_word(symbols, distance // 4, 2)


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
