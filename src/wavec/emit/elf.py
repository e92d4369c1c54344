"""An ELF file in memory, with the numbers that ELF and AMDGPUUsage give its parts."""

from wavec.isa.relocations import R_ABS64, R_REL64, R_RELATIVE64
from wavec.native import Final, final

MAGIC: Final = b"\x7fELF\x02\x01\x01"  # 64-bit, little-endian, version 1
EM_AMDGPU: Final = 224
ET_REL: Final = 1
ET_DYN: Final = 3
MAX_ALIGN: Final = 1 << 24  # of the sections that we write or read
FILE_HEADER_SIZE: Final = 64
SECTION_HEADER_SIZE: Final = 64
SYMBOL_SIZE: Final = 24
RELOCATION_SIZE: Final = 24

OSABI_NONE: Final = 0
OSABI_HSA: Final = 64
OSABI_PAL: Final = 65
OSABI_MESA: Final = 66

SHT_PROGBITS: Final = 1
SHT_SYMTAB: Final = 2
SHT_STRTAB: Final = 3
SHT_RELA: Final = 4
SHT_HASH: Final = 5
SHT_DYNAMIC: Final = 6
SHT_NOTE: Final = 7
SHT_NOBITS: Final = 8
SHT_REL: Final = 9
SHT_DYNSYM: Final = 11

SHF_WRITE: Final = 1
SHF_ALLOC: Final = 2
SHF_EXECINSTR: Final = 4
SHF_INFO_LINK: Final = 0x40
SHN_ABS: Final = 0xFFF1

STB_LOCAL: Final = 0
STB_GLOBAL: Final = 1
STB_WEAK: Final = 2

STT_NOTYPE: Final = 0
STT_OBJECT: Final = 1
STT_FUNC: Final = 2
STT_SECTION: Final = 3
STT_AMDGPU_HSA_KERNEL: Final = 10

STV_DEFAULT: Final = 0
STV_HIDDEN: Final = 2
STV_PROTECTED: Final = 3

NT_AMDGPU_METADATA: Final = 32


@final
class Section:
    def __init__(self, name: str, type: int, flags: int, align: int, content: bytes = b"") -> None:
        self.name = name
        self.type = type
        self.flags = flags
        self.align = align
        self.content = content
        self.size = len(content)  # but a NOBITS section has a size and no content
        self.relocations: list[Relocation] = []
        self.address = 0
        # For the section header.
        self.index = 0
        self.offset = 0
        self.link = 0
        self.info = 0
        self.entry_size = 0


@final
class Symbol:
    """Undefined if it has no section and is not absolute."""

    def __init__(self, name: str, section: Section | None = None, offset: int = 0, size: int = 0) -> None:
        self.name = name
        self.section = section
        self.offset = offset
        self.size = size
        self.absolute = False
        self.type = STT_NOTYPE
        self.binding = STB_GLOBAL
        self.visibility = STV_DEFAULT
        self.index = 0  # in the symbol table last written

    @property
    def address(self) -> int:
        return self.offset if self.section is None else self.section.address + self.offset

    @property
    def is_defined(self) -> bool:
        return self.section is not None or self.absolute


@final
class Relocation:
    def __init__(self, offset: int, type: int, symbol: Symbol, addend: int) -> None:
        self.offset = offset
        self.type = type
        self.symbol = symbol
        self.addend = addend


@final
class ElfFile:
    """Its sections are those with code, data or notes. Symbol, string and relocation tables are derived."""

    def __init__(self, os_abi: int, abi_version: int, flags: int) -> None:
        self.type = ET_REL
        self.os_abi = os_abi
        self.abi_version = abi_version
        self.flags = flags
        self.sections: list[Section] = []
        self.symbols: list[Symbol] = []


def relocation_width(type: int) -> int:
    return 8 if type in (R_ABS64, R_REL64, R_RELATIVE64) else 4


def patch(content: bytearray, relocation: Relocation, value: int) -> None:
    width = relocation_width(relocation.type)
    content[relocation.offset : relocation.offset + width] = (value % (1 << 8 * width)).to_bytes(width, "little")


def align_up(value: int, align: int) -> int:
    return value + -value % align
