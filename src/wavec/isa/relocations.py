"""The ways in which a linker fills in an address."""

from wavec.native import Final

R_ABS32_LO: Final = 1
R_ABS32_HI: Final = 2
R_ABS64: Final = 3
R_REL32: Final = 4
R_REL64: Final = 5
R_ABS32: Final = 6
R_GOTPCREL: Final = 7
R_GOTPCREL32_LO: Final = 8
R_GOTPCREL32_HI: Final = 9
R_REL32_LO: Final = 10
R_REL32_HI: Final = 11
R_RELATIVE64: Final = 13

# By the way that assembly spells them after a symbol.
RELOCATION_TYPES: Final = {
    "": R_ABS32,
    "abs32@lo": R_ABS32_LO,
    "abs32@hi": R_ABS32_HI,
    "rel32@lo": R_REL32_LO,
    "rel32@hi": R_REL32_HI,
    "gotpcrel": R_GOTPCREL,
    "gotpcrel32@lo": R_GOTPCREL32_LO,
    "gotpcrel32@hi": R_GOTPCREL32_HI,
}
