"""The numbers that turn division by a constant into multiplication. `wavec prove 'magic-*'` checks them."""

from wavec.backend.legalise.costs import NEVER, Costs
from wavec.native import Final, final

_WORD: Final = (1 << 32) - 1


@final
class Magic:
    """x // divisor is (x * factor + bias) >> shift. For a dividend of one word, the bias is 0 or the factor."""

    def __init__(self, factor: int, bias: int, shift: int, skips_lowest: bool, cost: int) -> None:
        self.factor = factor
        self.bias = bias
        self.shift = shift
        self.skips_lowest = skips_lowest  # the product of the two lowest words is left out
        self.cost = cost


def bias_range(divisor: int, largest: int, factor: int, shift: int) -> tuple[int, int]:
    """The least bias that is right for every dividend up to `largest`, and the least that is too great.

    With x = q * divisor + r, the product x * factor is (q << shift) - q * shortfall + r * factor.
    The bias must keep the last two terms within [0, 1 << shift).
    """
    drift = largest // divisor * ((1 << shift) - factor * divisor)
    return max(0, drift), (1 << shift) - (divisor - 1) * factor + min(0, drift)


def unsigned_magic(divisor: int, bits: int, costs: Costs) -> Magic:
    """The cheapest for dividends of `bits` bits. The divisor is no power of two."""
    width = (bits + 31) & -32
    best = Magic(0, 0, 0, False, NEVER)
    for shift in range(bits, width + divisor.bit_length()):
        below = (1 << shift) // divisor
        for factor in (below + 1, below):
            least, beyond = bias_range(divisor, (1 << bits) - 1, factor, shift)
            if least >= beyond:
                continue
            if width == 32:
                found = _for_word(divisor, bits, Magic(factor, factor if least else 0, shift, False, NEVER), costs)
                is_right = least <= found.bias < beyond
            else:
                found, is_right = _for_words(width >> 5, factor, shift, least, beyond, costs), True
            if is_right and found.cost < best.cost:
                best = found
    return best


def _for_word(divisor: int, bits: int, magic: Magic, costs: Costs) -> Magic:
    """The bias is added by incrementing the dividend, which at 32 bits saturates."""
    increments = int(magic.bias != 0)
    largest = (1 << bits) - 1 + increments
    widest = max(largest, magic.factor).bit_length()
    if largest * magic.factor <= _WORD and magic.shift < 32:
        magic.cost = increments + costs.low_product(widest) + 1
    elif magic.shift >= 32 and not (largest > _WORD and _WORD % divisor == 0):
        magic.cost = increments + costs.high_product(widest) + int(magic.shift > 32)
    return magic


def _for_words(count: int, factor: int, shift: int, least: int, beyond: int, costs: Costs) -> Magic:
    """A bias with a low word of zero needs one register less."""
    products = count * ((factor.bit_length() + 31) >> 5)
    cost = products * (costs.full_product() + 1) + (2 if shift & 31 else 0)
    covering = (least + _WORD * (factor & _WORD) + _WORD) & ~_WORD
    if covering < beyond:
        return Magic(factor, covering, shift, True, cost - costs.high + 1)
    rounded = (least + _WORD) & ~_WORD
    return Magic(factor, rounded if rounded < beyond else least, shift, False, cost + (3 if least else 0))


def signed_magic(divisor: int, bits: int, least_shift: int) -> Magic:
    """For dividends of `bits` bits with their sign, and a positive divisor that is no power of two.

    The factor is rounded up, so a negative dividend gives one less than its quotient.
    """
    shift = least_shift
    while (-(1 << shift) % divisor) << (bits - 1) > 1 << shift:
        shift += 1
    return Magic((1 << shift) // divisor + 1, 0, shift, False, 0)


def fraction_factor(divisor: int, largest: int, bits: int) -> int:
    """A factor f for which x % divisor is ((x * f) % 2**bits * divisor) >> bits up to `largest`; or 0."""
    excess = -(1 << bits) % divisor
    return ((1 << bits) + excess) // divisor if largest * excess < 1 << bits else 0


def inverse(odd: int, bits: int) -> int:
    return pow(odd, -1, 1 << bits)
