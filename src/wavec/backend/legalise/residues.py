"""Shrinks a number to a smaller one with the same remainder, by summing its pieces."""

from wavec.backend.legalise.lowering import Lowering
from wavec.backend.legalise.parts import bits_at, unsigned_width
from wavec.backend.legalise.product_sum import ProductSum
from wavec.facts.known_bits import at_most, maximum
from wavec.ir import ops
from wavec.ir.types import I32
from wavec.ir.values import Value
from wavec.isa.chips import Chip
from wavec.native import Final
from wavec.optimise.builder import word

_LEAST_FIELD: Final = 16  # narrower fields would be too many


def has_piece_sum(chip: Chip, divisor: int, bits: int, is_scalar: bool) -> bool:
    """Whether `sum_of_pieces` takes a number of so many bits."""
    return bool((not is_scalar and _summing_opcode(chip, divisor)) or (bits > 32 and _field_width(divisor, bits)))


def _summing_opcode(chip: Chip, divisor: int) -> str:
    if 255 % divisor == 0:
        return "v_sad_u8"
    if divisor <= 256 and chip.find_opcode("v_dot4_u32_u8") is not None:
        return "v_dot4_u32_u8"
    return "v_sad_u16" if 65535 % divisor == 0 else ""


def _field_width(divisor: int, bits: int) -> int:
    """The widest fields that each count once, and whose sum fits a word; or 0."""
    for width in range(31, _LEAST_FIELD - 1, -1):
        if (1 << width) % divisor == 1 and (bits + width - 1) // width << width <= 1 << 32:
            return width
    return 0


def sum_of_pieces(b: Lowering, words: list[Value], divisor: int, is_scalar: bool) -> Value:
    """A word. Bytes, halves or wider fields are weighted by what their place leaves of the divisor."""
    name = "" if is_scalar else _summing_opcode(b.chip, divisor)
    if not name:
        return _sum_of_fields(b, words, divisor)
    total, bound = word(0), 0
    for index, part in enumerate(words):
        if name == "v_dot4_u32_u8":
            weights = [pow(256, 4 * index + place, divisor) for place in range(4)]
            other = sum([weights[place] << 8 * place for place in range(4)])
            bound += 255 * sum(weights)
        else:  # the distance from zero
            other = 0
            bound += 4 * 255 if name == "v_sad_u8" else 2 * 65535
        total = b.machine(name, I32, [part, word(other), total])
        at_most(total, bound)
    return total


def _sum_of_fields(b: Lowering, words: list[Value], divisor: int) -> Value:
    bits = unsigned_width(words)
    width = _field_width(divisor, bits)
    total = word(0)
    for start in range(0, bits, width):
        field = bits_at(b, words, start, min(width, bits - start))[0]
        total = b.binary(ops.ADD, total, b.with_constant(ops.AND, field, (1 << width) - 1))
    return total


def sum_of_words(b: Lowering, words: list[Value], divisor: int) -> list[Value]:
    """Fewer words, each of the upper ones weighted by what its place leaves; or `words` if that is no shorter."""
    weights = [pow(1 << 32, index, divisor) for index in range(len(words))]
    bits = sum([maximum(part) * weights[index] for index, part in enumerate(words)]).bit_length()
    if (bits + 31) >> 5 >= len(words):
        return words
    total = ProductSum(b, max(32, (bits + 31) & -32))
    for index, part in enumerate(words):
        total.add_product([part], constant_words(weights[index]))
    return total.words()


def constant_words(number: int) -> list[Value]:
    return [word(number >> start) for start in range(0, max(1, number.bit_length()), 32)]
