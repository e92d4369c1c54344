"""Compiles a function of integers, and checks it against a model in Python."""

from random import Random

from support import opcodes

import wavec
from wavec.verify.prove.integer_trials import hard_number, results_of

ROWS = 192


def function(body, widths, uniform=0):
    """@f has the operands %a, %b and so on, of which the first `uniform` are scalar. It returns %r, typed like %a."""
    operands = [f"i{bits}{' inreg' * (index < uniform)} %{'abcdefgh'[index]}" for index, bits in enumerate(widths)]
    lines = body.replace("; ", "\n").replace("T", f"i{widths[0]}")
    return f"define i{widths[0]} @f({', '.join(operands)}) {{\n{lines}\nret i{widths[0]} %r\n}}"


def compiled(body, widths, mcpu, model, uniform=0, rows=None):
    """The opcodes, once the code has agreed with the model wherever that gives a number."""
    program = wavec.compile(function(body, widths, uniform), mcpu=mcpu, verify=True)
    random = Random(sum(widths))
    rows = rows or [
        [(1 << bits) - 1 if row == 0 else hard_number(random, bits) for bits in widths] for row in range(ROWS)
    ]
    judged = 0
    for row, got in zip(rows, results_of(program, widths, rows, uniform), strict=True):
        if (wanted := model(*row)) is not None:
            assert got == wanted % (1 << widths[0]), f"{[hex(each) for each in row]}\n{program.assembly()}"
            judged += 1
    assert judged > len(rows) // 8
    return opcodes(program)


def signed(number, bits):
    number %= 1 << bits
    return number - (number >> bits - 1 << bits)


def count(found, *prefixes):
    """gfx12 calls the 64-bit multiply-adds `v_mad_co_`; here they go by their older names."""
    return sum(times for name, times in found.items() if name.replace("mad_co_", "mad_").startswith(prefixes))
