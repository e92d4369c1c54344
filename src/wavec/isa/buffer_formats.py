"""The formats of typed buffer accesses: the widths of the components, and what their bits mean."""

from wavec.isa.chips import Chip
from wavec.native import Final

# Before gfx10 a format is data | number << 4, each an index into these lists.
DATA_FORMATS: Final = [
    "INVALID", "8", "16", "8_8", "32", "16_16", "10_11_11", "11_11_10", "10_10_10_2", "2_10_10_10", "8_8_8_8", "32_32",
    "16_16_16_16", "32_32_32", "32_32_32_32",
]  # fmt: skip
NUMBER_FORMATS: Final = ["UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", "RESERVED_6", "FLOAT"]


def _number_formats_of(data: str, chip: Chip) -> list[str]:
    if data.startswith("32"):
        return ["UINT", "SINT", "FLOAT"]
    if chip.generation >= 11 and "11" in data:
        return ["FLOAT"]
    if chip.generation >= 11 and data == "10_10_10_2":
        return ["UNORM", "SNORM", "UINT", "SINT"]
    return NUMBER_FORMATS[:6] + (["FLOAT"] if "16" in data or "11" in data else [])


def unified_formats(chip: Chip) -> list[tuple[str, str]]:
    """From gfx10 on, a format is an index into this list of the pairs that exist."""
    return [("", "INVALID")] + [
        (data, number) for data in DATA_FORMATS[1:] for number in _number_formats_of(data, chip)
    ]
