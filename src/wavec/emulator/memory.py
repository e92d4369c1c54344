"""Memory as the kernel sees it. Every address is checked and turned into an index; none reaches the host."""

from bisect import bisect_right, insort
from typing import NamedTuple

import numpy as np

from wavec.emulator.arrays import I64, U8, U16, U32, U64, Array, expand, round_up
from wavec.emulator.faults import BadAccess, NotModelled
from wavec.errors import LaunchError

# The address space. Buffers whose address the caller chooses lie below IMAGE_BASE.
IMAGE_BASE = 0x4000_0000_0000
UNDEFINED_BASE = 0x4800_0000_0000
UNDEFINED_SPACING = 1 << 28
SCRATCH_BASE = 0x5000_0000_0000
BUFFER_BASE = 0x6000_0000_0000
SHARED_APERTURE = 0x1_0000_0000_0000
PRIVATE_APERTURE = 0x2_0000_0000_0000

# No 32-bit index, even scaled, reaches from one buffer into the next.
BUFFER_SPACING = 1 << 38
# Each buffer crosses a 4 GiB boundary, so that a lost carry in an address shows.
BYTES_BEFORE_CARRY = 256
JUNK_BYTE = 0xA5


class Bytes:
    """Host memory, read and written at many offsets at once. The offsets have been checked."""

    def __init__(self, data: Array) -> None:
        self.data = data
        self.words = data[: len(data) & -4].view(U32)

    def typed(self, dtype: np.dtype[np.generic]) -> Array:
        return self.data[: len(self.data) & -dtype.itemsize].view(dtype)

    def _at_every_byte(self, size: int) -> Array:
        return np.ndarray((len(self.data) - size + 1,), f"V{size}", self.data, 0, (1,))

    def load(self, offsets: Array, size: int) -> list[Array]:
        """The words at each offset; fewer than four bytes are extended with zeros."""
        if size == 1:
            return [self.data.take(offsets).astype(U32)]
        if size == 2:
            return [self._at_every_byte(2)[offsets].view(U16).astype(U32)]
        if np.bitwise_or.reduce(offsets) & 3:
            return list(self._at_every_byte(size)[offsets].view(U32).reshape(len(offsets), -1).T)
        indices = offsets >> 2
        return [self.words[word:].take(indices) for word in range(size // 4)]

    def store(self, offsets: Array, size: int, words: list[Array]) -> None:
        if size == 1:
            self.data[offsets] = words[0].astype(U8)
        elif size == 2 or np.bitwise_or.reduce(offsets) & 3:
            packed = np.stack(words, axis=1).astype(np.dtype(f"u{min(size, 4)}"))
            self._at_every_byte(size)[offsets] = packed.view(f"V{size}")[:, 0]
        else:
            indices = offsets >> 2
            for word, values in enumerate(words):
                self.words[word:][indices] = values


class Piece(NamedTuple):
    """The lanes of one access that fall into one block of memory, or into none if a buffer's range check fails."""

    memory: Bytes | None
    offsets: Array
    lanes: Array | None  # indices into the flattened (waves, lanes); None is all of them


def subset(lanes: Array | None, chosen: Array) -> Array:
    """Those of `lanes` for which `chosen` is true."""
    return np.flatnonzero(chosen) if lanes is None else lanes[chosen]


def require(right: Array, lanes: Array | None, values: Array, reason: str) -> None:
    """Object to the first lane that is not `right`. Its value fills the braces in `reason`."""
    if not right.all():
        first = int(right.argmin())
        raise BadAccess(reason.format(int(values[first])), first if lanes is None else int(lanes[first]))


class Region(Bytes):
    def __init__(self, name: str, base: int, data: Array) -> None:
        super().__init__(data)
        self.name = name
        self.base = base
        self.end = base + len(data)

    def padded(self, multiple: int) -> Bytes:
        """A copy with junk after the end."""
        data = expand(np.array(JUNK_BYTE, U8), (round_up(self.end, multiple) - self.base,))
        data[: len(self.data)] = self.data
        return Bytes(data)


class AddressSpace:
    """Global memory: named regions with nothing between them."""

    def __init__(self, undefined_symbols: list[str]) -> None:
        self._undefined_symbols = undefined_symbols
        self._bases: list[int] = []
        self._regions: dict[int, Region] = {}
        self._next_slot = BUFFER_BASE

    def place(self, name: str, base: int, data: Array) -> None:
        region = Region(name, base, data)
        for other in self._regions.values():
            if other.base == base or (other.base < region.end and base < other.end):
                raise LaunchError(f"{name} overlaps {other.name}")
        insort(self._bases, base)
        self._regions[base] = region

    def allocate(self, name: str, data: Array) -> int:
        self._next_slot += BUFFER_SPACING
        base = self._next_slot - BYTES_BEFORE_CARRY
        self._next_slot += len(data) & -BUFFER_SPACING
        self.place(name, base, data)
        return base

    def read(self, address: int, size: int) -> bytes:
        region = self._region_below(address)
        return region.data[address - region.base :][:size].tobytes()

    def refuse_undefined(self, address: int) -> None:
        index = (address - UNDEFINED_BASE) // UNDEFINED_SPACING
        if 0 <= index < len(self._undefined_symbols):
            raise NotModelled(f"needs the undefined symbol '{self._undefined_symbols[index]}'")

    def _region_below(self, address: int) -> Region:
        return self._regions[self._bases[bisect_right(self._bases, address) - 1]]

    def locate(self, addresses: Array, lanes: Array | None, size: int, stores: bool, slack: int = 1) -> list[Piece]:
        """Sort 64-bit addresses by region. A load may run over a region's end up to a multiple of `slack`."""
        pieces: list[Piece] = []
        while True:
            address = int(addresses[0])
            region = self._region_below(address)
            end = round_up(region.end, slack) if region.base <= address < region.end else 0
            if address + size > end or (stores and not region.data.flags.writeable):
                self.refuse_undefined(address)
                raise BadAccess(self._explain(address, size, stores), 0 if lanes is None else int(lanes[0]))
            offsets = addresses - U64.type(region.base)
            last = region.end - region.base - size
            if int(np.maximum.reduce(offsets)) <= last:
                return [*pieces, Piece(region, offsets.view(I64), lanes)]
            inside = offsets <= min(end - size, region.end - 1) - region.base
            memory = region.padded(slack) if int(offsets[inside].max()) > last else region
            pieces.append(Piece(memory, offsets[inside].view(I64), subset(lanes, inside)))
            if inside.all():
                return pieces
            addresses, lanes = addresses[~inside], subset(lanes, ~inside)

    def _explain(self, address: int, size: int, stores: bool) -> str:
        access = f"{'writes' if stores else 'reads'} {size} bytes at"
        near = min(self._regions.values(), key=lambda region: max(region.base - address, address - region.end + 1))
        offset = address - near.base
        if abs(offset) > len(near.data) + BUFFER_SPACING // 4:
            return f"{access} address {address:#x}, outside every buffer"
        if 0 <= offset <= len(near.data) - size:
            return f"{access} offset {offset} of {near.name}, which is read-only"
        return f"{access} offset {offset}, outside {near.name} ({len(near.data)} bytes)"


class Segment(Bytes):
    """LDS or scratch: one block of the same size for each workgroup or lane."""

    def __init__(self, name: str, size: int, count: int) -> None:
        self.name = name
        self.size = size
        self.stride = round_up(size, 16)
        super().__init__(np.full(count * self.stride, JUNK_BYTE, U8))

    def locate(self, offsets: Array, bases: Array, lanes: Array | None, size: int) -> list[Piece]:
        if int(np.maximum.reduce(offsets)) > self.size - size:
            reason = f"accesses {size} bytes at offset {{}}, outside the {self.size} bytes of {self.name}"
            require(offsets.astype(I64) <= self.size - size, lanes, offsets.view(np.int32), reason)
        return [Piece(self, bases + offsets, lanes)]
