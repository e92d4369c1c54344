"""Code objects, linked to each other and placed in the address space."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, Protocol

import numpy as np

from wavec.emit import elf
from wavec.emit.elf import ElfFile, Section, Symbol
from wavec.emit.elf_reader import read_elf
from wavec.emit.loader import Image, load_file
from wavec.emulator.arrays import U8, Array, round_up
from wavec.emulator.buffers import scratch_resource
from wavec.emulator.memory import IMAGE_BASE, SCRATCH_BASE, UNDEFINED_BASE, UNDEFINED_SPACING, AddressSpace
from wavec.errors import LaunchError, UsageError
from wavec.isa.chips import Chip, chip_for_elf_flags, find_chip

_MACHINE = 0xFF  # the bits of the ELF flags that name the processor


class HasObject(Protocol):
    def object(self) -> bytes: ...


CodeObject = bytes | bytearray | memoryview | HasObject
CodeObjects = CodeObject | Sequence[CodeObject]


class Definition(NamedTuple):
    address: int
    symbol: Symbol
    owner: int  # which of the objects defines it


class Placed(NamedTuple):
    address: int
    section: Section
    data: Array


class Executable:
    def __init__(self, objects: tuple[bytes, ...], mcpu: str | None) -> None:
        self.files = [read_elf(data) for data in objects]
        self.mcpu = mcpu
        if len({file.flags & _MACHINE for file in self.files}) > 1:
            raise LaunchError("the code objects are for different processors")
        self.symbols: dict[str, Definition] = {}
        self.undefined: list[str] = []
        bases = self._define_symbols()
        self._resolve_symbols()
        self.images = [load_file(file, base) for file, base in zip(self.files, bases, strict=True)]
        self.sections = [
            Placed(base + section.address, section, np.frombuffer(_content(image, section), U8))
            for image, base in zip(self.images, bases, strict=True)
            for section in image.sections
            if section.size
        ]

    def _define_symbols(self) -> list[int]:
        bases = [IMAGE_BASE]
        for owner, file in enumerate(self.files):
            image = Image(file)
            for name, symbol in image.symbols.items():
                other = self.symbols.get(name)
                if other and symbol.binding == other.symbol.binding == elf.STB_GLOBAL and not name.startswith("__hip"):
                    raise LaunchError(f"two code objects define the symbol '{name}'")
                if other is None or _precedence(symbol) > _precedence(other.symbol):
                    self.symbols[name] = Definition(bases[-1] + symbol.address, symbol, owner)
            room_for_got = 8 * len(file.symbols)
            bases.append(round_up(bases[-1] + len(image.memory) + room_for_got + 4096, 1 << 24))
        return bases[:-1]

    def _resolve_symbols(self) -> None:
        """A symbol that nothing defines gets an address of its own, and is an error only if the kernel goes there."""
        for file in self.files:
            for symbol in _relocated_symbols(file):
                found = self.symbols.get(symbol.name)
                if symbol.is_defined:
                    continue
                if found and found.symbol.binding != elf.STB_LOCAL:
                    symbol.offset = found.address
                elif symbol.name in ("SCRATCH_RSRC_DWORD0", "SCRATCH_RSRC_DWORD1"):
                    symbol.offset = scratch_resource(SCRATCH_BASE, self.chip()) >> 32 * int(symbol.name[-1])
                elif symbol.binding != elf.STB_WEAK:
                    symbol.offset = UNDEFINED_BASE + UNDEFINED_SPACING * len(self.undefined)
                    self.undefined.append(symbol.name)
                symbol.absolute = True

    def chip(self, wave_size: int = 0) -> Chip:
        try:
            if self.mcpu:
                return find_chip(self.mcpu, f"+wavefrontsize{wave_size}" if wave_size else "")
            return chip_for_elf_flags(self.files[0].flags, wave_size)
        except UsageError as error:
            raise LaunchError(str(error)) from None

    def address_of(self, name: str) -> int:
        if name not in self.symbols:
            raise LaunchError(f"the code object has no symbol '{name}'")
        return self.symbols[name].address

    def section_at(self, address: int) -> Placed | None:
        return next((each for each in self.sections if 0 <= address - each.address < len(each.data)), None)

    def describe(self, address: int) -> str:
        """An address in the code, as function+offset."""
        for name, (start, symbol, _) in self.symbols.items():
            if symbol.type in (elf.STT_FUNC, elf.STT_AMDGPU_HSA_KERNEL) and 0 <= address - start < symbol.size:
                return f"{name}+{address - start:#x}"
        return f"{address:#x}"

    def new_memory(self) -> AddressSpace:
        """Each launch starts from the variables' initial values."""
        memory = AddressSpace(self.undefined)
        for address, section, data in self.sections:
            memory.place(f"section {section.name}", address, data.copy() if section.flags & elf.SHF_WRITE else data)
        return memory

    def variables(self, memory: AddressSpace) -> dict[str, bytes]:
        return {
            name: memory.read(address, symbol.size)
            for name, (address, symbol, _) in self.symbols.items()
            if symbol.type == elf.STT_OBJECT and symbol.section and symbol.section.flags & elf.SHF_WRITE
        }


def _precedence(symbol: Symbol) -> int:
    return {elf.STB_LOCAL: 0, elf.STB_WEAK: 1}.get(symbol.binding, 2)


def _relocated_symbols(file: ElfFile) -> list[Symbol]:
    return [relocation.symbol for section in file.sections for relocation in section.relocations]


def _content(image: Image, section: Section) -> bytes:
    return bytes(image.memory[section.address : section.address + section.size])


_load = lru_cache(maxsize=64)(Executable)


def load(objects: CodeObjects, mcpu: str | None = None) -> Executable:
    """Recent results are kept, and with them the code that has been decoded."""
    listed = objects if isinstance(objects, list | tuple) else [objects]
    if not listed:
        raise LaunchError("no code object was given")
    return _load(tuple(map(_as_bytes, listed)), mcpu)


def _as_bytes(given: object) -> bytes:
    if isinstance(given, bytes | bytearray | memoryview):
        return bytes(given)
    if not hasattr(given, "object"):
        raise LaunchError(f"expected a Program or the bytes of a code object, not {type(given).__name__}")
    return bytes(given.object())
