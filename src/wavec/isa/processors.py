"""The processors that wavec knows, one row each."""

from wavec.native import Final

# Columns: name, ELF machine number, instruction set (a column of the opcode tables), traits, other names.
# The instruction set implies most features. The traits are those in which its members differ.
_ROWS: Final = """\
generic        0x00 gfx600         -                         generic-hsa
gfx600         0x20 gfx600         fast-fma                  tahiti
gfx601         0x21 gfx600         -                         pitcairn verde
gfx602         0x3a gfx600         -                         hainan oland
gfx700         0x22 gfx700         -                         kaveri
gfx701         0x23 gfx700         fast-fma                  hawaii
gfx702         0x24 gfx700         fast-fma,16-lds-banks
gfx703         0x25 gfx700         16-lds-banks              kabini mullins
gfx704         0x26 gfx700         -                         bonaire
gfx705         0x3b gfx700         16-lds-banks
gfx801         0x28 gfx803         fast-fma,xnack            carrizo
gfx802         0x29 gfx803         sgpr-init-bug             iceland tonga
gfx803         0x2a gfx803         -                         fiji polaris10 polaris11
gfx805         0x3c gfx803         sgpr-init-bug             tongapro
gfx810         0x2b gfx810         xnack,16-lds-banks        stoney
gfx900         0x2c gfx900         xnack
gfx902         0x2d gfx900         xnack
gfx904         0x2e gfx904         xnack
gfx906         0x2f gfx906         xnack,sramecc
gfx908         0x30 gfx908         xnack,sramecc
gfx909         0x31 gfx900         xnack
gfx90a         0x3f gfx90a         xnack,sramecc
gfx90c         0x32 gfx900         xnack
gfx942         0x4c gfx942         xnack,sramecc
gfx950         0x4f gfx950         xnack,sramecc
gfx1010        0x33 gfx1010        xnack
gfx1011        0x34 gfx1011        xnack
gfx1012        0x35 gfx1011        xnack
gfx1013        0x42 gfx1013        xnack
gfx1030        0x36 gfx1030        -
gfx1031        0x37 gfx1030        -
gfx1032        0x38 gfx1030        -
gfx1033        0x39 gfx1030        -
gfx1034        0x3e gfx1030        -
gfx1035        0x3d gfx1030        -
gfx1036        0x45 gfx1030        -
gfx1100        0x41 gfx1100        more-vgprs,user-sgpr-init-bug
gfx1101        0x46 gfx1100        more-vgprs
gfx1102        0x47 gfx1100        user-sgpr-init-bug
gfx1103        0x44 gfx1100        -
gfx1150        0x43 gfx1150        -
gfx1151        0x4a gfx1150        more-vgprs
gfx1152        0x55 gfx1150        -
gfx1153        0x58 gfx1150        -
gfx1200        0x48 gfx1200        more-vgprs
gfx1201        0x4e gfx1200        more-vgprs
gfx9-generic   0x51 gfx9-generic   xnack
gfx9-4-generic 0x5f gfx9-4-generic xnack,sramecc
gfx10-1-generic 0x52 gfx1010       xnack
gfx10-3-generic 0x53 gfx1030       -
gfx11-generic  0x54 gfx1100        user-sgpr-init-bug
gfx12-generic  0x59 gfx1200        more-vgprs
"""

# Each instruction set with its level: generation * 100 + the step within the generation.
LEVELS: Final = {
    "gfx600": 600,
    "gfx700": 700,
    "gfx803": 800,
    "gfx810": 810,
    "gfx9-generic": 900,
    "gfx900": 900,
    "gfx904": 904,
    "gfx906": 906,
    "gfx908": 908,
    "gfx90a": 910,
    "gfx9-4-generic": 940,
    "gfx942": 942,
    "gfx950": 950,
    "gfx1010": 1010,
    "gfx1011": 1011,
    "gfx1013": 1013,
    "gfx1030": 1030,
    "gfx1100": 1100,
    "gfx1150": 1150,
    "gfx1200": 1200,
}


def processor_rows() -> list[list[str]]:
    return [line.split() for line in _ROWS.splitlines()]


def processor_names() -> list[str]:
    """Every name that `-mcpu` takes."""
    return [name for row in processor_rows() for name in (row[0], *row[4:])]
