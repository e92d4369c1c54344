"""The limits on input. Each is far above real use, and keeps a refusal quick."""

from wavec.native import Final

FILE_BYTES: Final = 64 << 20
NESTING: Final = 64
INTEGER_BITS: Final = 8192
INTEGER_DIGITS: Final = 2500  # enough for the widest integer
VECTOR_LENGTH: Final = 4096
VALUE_BYTES: Final = 1 << 16
VALUE_PIECES: Final = 1 << 18  # members at all depths, since empty ones take no bytes
TYPE_BYTES: Final = 1 << 48
TYPE_SPELLING: Final = 1 << 20  # with every named type written out
ALIGNMENT: Final = 1 << 32
ADDRESS_SPACE: Final = (1 << 24) - 1
