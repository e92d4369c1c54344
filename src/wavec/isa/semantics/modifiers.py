"""What happens to a source on its way into an operation, and to a result on its way out."""

from wavec.isa.opcode import PACKED
from wavec.isa.semantics import floats, integers
from wavec.isa.semantics.algebra import Term
from wavec.isa.semantics.definition import Context, Kind
from wavec.isa.semantics.mode import KEEP_INPUTS, KEEP_OUTPUTS

RESULT_BIT = 3  # of op_sel
FLOAT_LETTERS = "fxz"

# SDWA: the first bit and length of each selector's part, and what becomes of the rest of the result.
_PARTS = ((0, 8), (8, 8), (16, 8), (24, 8), (0, 16), (16, 16), (0, 32))
WHOLE_WORD = 6
_PAD, _SIGN_EXTEND, PRESERVE = 0, 1, 2

_OUTPUT_FACTORS = (1.0, 2.0, 4.0, 0.5)


def selected_part(c: Context, index: int, word: Term) -> Term:
    selector = c.instruction.field(f"src{index}_sel", WHOLE_WORD)
    if selector == WHOLE_WORD:
        return word
    return integers.field(c.a, word, *_PARTS[selector], signed=bool(c.instruction.field("sext") >> index & 1))


def placed_part(c: Context, result: Term, previous: Term) -> Term:
    start, length = _PARTS[c.instruction.field("dst_sel", WHOLE_WORD)]
    unused = c.instruction.field("dst_unused", _PAD)
    word = c.a.resize(result, 32)
    if length == 32:
        return word
    if unused == PRESERVE:
        return integers.insert(c.a, previous, word, start, length)
    return integers.field(c.a, word, 0, length, signed=unused == _SIGN_EXTEND) << start


def flush_input(c: Context, x: Term) -> Term:
    return x if c.mode.denormals(c.a.width(x)) & KEEP_INPUTS else floats.flush(c.a, x)


def flush_output(c: Context, x: Term) -> Term:
    return x if c.mode.denormals(c.a.width(x)) & KEEP_OUTPUTS else floats.flush(c.a, x)


def float_source(c: Context, letter: str, x: Term, neg: int, abs: int) -> Term:
    if abs:
        x = floats.magnitude(c.a, x)
    if neg:
        x = floats.negate(c.a, x)
    return flush_input(c, x) if letter == "f" else floats.flush(c.a, x) if letter == "z" else x


def plain_source(c: Context, kind: Kind, index: int, x: Term) -> Term:
    instruction = c.instruction
    if instruction.fields is not None and kind.width:
        x = selected_part(c, index, x)
    if kind.letter == "p":
        return [packed_source(c, Kind("x", 16), index, x, high) for high in (0, 1)]
    if kind.width == 16:
        bit = RESULT_BIT if index == instruction.opcode.tied else index
        x = integers.half(c.a, x, instruction.op_sel >> bit & 1)
    if kind.letter in FLOAT_LETTERS:
        return float_source(c, kind.letter, x, instruction.neg >> index & 1, instruction.abs >> index & 1)
    return x


def packed_source(c: Context, kind: Kind, index: int, x: Term, high: int) -> Term:
    instruction = c.instruction
    if not instruction.opcode.flags & PACKED:
        part, neg, abs = high, instruction.neg, instruction.abs
    elif high:
        part, neg, abs = instruction.op_sel_hi >> index & 1, instruction.abs, 0
    else:
        part, neg, abs = instruction.op_sel >> index & 1, instruction.neg, 0
    x = integers.half(c.a, x, part)
    return float_source(c, kind.letter, x, neg >> index & 1, abs >> index & 1) if kind.letter in FLOAT_LETTERS else x


def float_result(c: Context, kind: Kind, x: Term) -> Term:
    a = c.a
    x = flush_output(c, x) if kind.letter == "f" else floats.flush(a, x) if kind.letter == "z" else x
    if c.instruction.omod and _output_modifier_applies(c, kind):
        x = a.fmul(x, floats.number(a, _OUTPUT_FACTORS[c.instruction.omod], x))
        x = a.select(floats.is_tiny(a, x), 0, x)
    return clamped_float(c, x)


def clamped_float(c: Context, x: Term) -> Term:
    if not c.instruction.clamp:
        return x
    return floats.clamp(c.a, x, nan_to_zero=c.mode.dx10_clamp or c.chip.generation >= 12)


def _output_modifier_applies(c: Context, kind: Kind) -> bool:
    if c.chip.generation >= 12:
        return True
    return not c.mode.ieee and (kind.letter == "z" or not c.mode.denormals(kind.width) & KEEP_OUTPUTS)
