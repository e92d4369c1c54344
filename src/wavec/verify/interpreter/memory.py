"""Memory, for every address space.

Global memory has no bounds: a page comes to be when it is touched, and a byte gets its first value when it is first
read, drawn to suit the type that reads it. So a run finds out by itself which memory a kernel needs. Variables, allocas
and the like are bounded objects, at addresses that mean nothing outside the interpreter.
"""

from collections.abc import Callable, Iterator

import numpy as np

from wavec.ir import types
from wavec.ir.types import Type
from wavec.verify.interpreter import races
from wavec.verify.interpreter.data import Array, Data, Undefined, Unsupported, recut, to_bytes
from wavec.verify.interpreter.formats import FORMATS, Format, carried_format
from wavec.verify.interpreter.launch import Launch

PAGE = 256
ADDRESS_LIMIT = 1 << 46
# Flat addresses of objects: one of these plus a 32-bit offset.
STATIC_BASE, LOCAL_BASE, PRIVATE_BASE = 1 << 56, 2 << 56, 3 << 56
APERTURES = {types.LOCAL: LOCAL_BASE, types.PRIVATE: PRIVATE_BASE}
_GAP = 0x135700  # between objects; no edge value leads from one into another
_MOST_PAGES = 1 << 15
_UNWRITTEN = 0xCD
UNBORN, KNOWN, POISON = range(3)

# Gives the first values of a type at some addresses, for the lanes that read them.
Source = Callable[[Type, Array, Array], Array]


def float_tags(format: Format) -> Array:
    """What marks each byte of an inexact float in memory."""
    return 8 * FORMATS.index(format) + np.arange(format.width // 8)


class Memory:
    def __init__(self, launch: Launch, source: Source | None, racing: dict[int, Array]) -> None:
        """Without a `source`, only preset global memory exists."""
        self.launch = launch
        self.source = source
        self.log = races.AccessLog(launch, racing)
        self.page_numbers: Array = np.array([-1])  # sorted
        self.page_cells: Array = np.array([0])
        self.starts, self.ends = [0], [0]  # of the objects
        # The arena, with a cell for each byte.
        self.values = np.zeros(0, np.uint8)
        self.initial = np.zeros(0, np.uint8)
        self.states = np.zeros(0, np.uint8)
        self.written = np.zeros(0, bool)
        self.slack = np.zeros(0)
        self.tags = np.zeros(0, np.uint8)
        self.has_slack = False
        self.accesses = 0

    def new_object(self, size: int) -> int:
        start = types.align_up(self.ends[-1] + _GAP, PAGE)
        if start + size >= 1 << 31:
            raise Unsupported("so many or such large variables")
        self.starts.append(start)
        self.ends.append(start + size)
        return start

    def preset(self, address: int | Array, content: Array) -> Array:
        cells = self.cells_at(address + np.arange(content.shape[-1]))
        self.values[cells] = self.initial[cells] = content
        self.states[cells] = KNOWN
        return cells

    def global_runs(self) -> Iterator[tuple[int, Array]]:
        """The address and the cells of each stretch of global memory that was touched."""
        visible = np.flatnonzero((self.page_numbers >= 0) & (self.page_numbers < ADDRESS_LIMIT // PAGE))
        if len(visible):
            for run in np.split(visible, np.flatnonzero(np.diff(self.page_numbers[visible]) != 1) + 1):
                yield int(self.page_numbers[run[0]]) * PAGE, (self.page_cells[run, None] + np.arange(PAGE)).ravel()

    def cells_at(self, addresses: Array) -> Array:
        pages = addresses // PAGE
        found = np.searchsorted(self.page_numbers, pages, side="right") - 1
        missing = self.page_numbers[found] != pages
        if missing.any():
            self._add_pages(np.unique(pages[missing]))
            found = np.searchsorted(self.page_numbers, pages)
        cells: Array = self.page_cells[found] + addresses % PAGE
        return cells

    def _add_pages(self, pages: Array) -> None:
        used = len(self.page_numbers) - 1
        if used + len(pages) > _MOST_PAGES:
            raise Undefined("it touches too much memory")
        numbers = np.concatenate([self.page_numbers, pages])
        order = np.argsort(numbers, kind="stable")
        self.page_numbers = numbers[order]
        self.page_cells = np.concatenate([self.page_cells, (used + np.arange(len(pages))) * PAGE])[order]
        needed = (used + len(pages)) * PAGE
        if needed > len(self.values):
            for name in ("values", "initial", "states", "written", "slack", "tags"):
                old = getattr(self, name)
                new = np.full(2 * needed, _UNWRITTEN if name in ("values", "initial") else 0, old.dtype)
                new[: len(old)] = old
                setattr(self, name, new)

    def place(self, space: int, pointers: Array, lanes: Array, size: int, align: int) -> Place:
        """The `size` bytes that each of `lanes` points at."""
        addresses = pointers.astype(np.int64) + APERTURES.get(space, 0)
        _forbid(addresses & (max(align, 1) - 1) != 0, lanes, "an access is misaligned")
        in_object = addresses >= STATIC_BASE
        lowest = PAGE if space == types.FLAT else 0  # only there is null no address
        _forbid(~in_object & ((addresses < lowest) | (addresses > ADDRESS_LIMIT - size)), lanes, _WILD)
        if in_object.any():
            addresses = np.where(in_object, self._instance(addresses, lanes, size, in_object), addresses)
        if size <= min(align, PAGE):
            cells = self.cells_at(addresses)[:, None] + np.arange(size)
        else:
            cells = self.cells_at(addresses[:, None] + np.arange(size))
        if self.source is None:
            _forbid(~in_object & (self.states[cells] == UNBORN).any(axis=1), lanes, "an access is outside the buffers")
        return Place(self, addresses, cells, lanes, space != types.PRIVATE)

    def _instance(self, addresses: Array, lanes: Array, size: int, in_object: Array) -> Array:
        """Checks the bounds, and gives each workgroup its own LDS and each lane its own stack."""
        offsets = addresses & 0xFFFFFFFF
        bases = addresses - offsets
        local, private = bases == LOCAL_BASE, bases == PRIVATE_BASE
        _forbid(in_object & ~(local | private | (bases == STATIC_BASE)), lanes, _WILD)
        ends = np.array(self.ends)[np.searchsorted(self.starts, offsets, side="right") - 1]
        _forbid(in_object & (offsets + size > ends), lanes, "an access is outside its variable")
        own: Array = addresses + ((local * self.launch.group[lanes] + private * lanes) << 32)
        return own


_WILD = "a pointer points at nothing"


def _forbid(wrong: Array, lanes: Array, reason: str) -> None:
    if np.count_nonzero(wrong):
        raise Undefined(reason, lanes[wrong])


class Place:
    """The bytes that one access touches. Data here has a column for each of `lanes` only."""

    def __init__(self, memory: Memory, addresses: Array, cells: Array, lanes: Array, shared: bool) -> None:
        self.memory = memory
        self.addresses = addresses
        self.cells = cells
        self.lanes = lanes
        self.shared = shared
        self.contended: Array | None = None  # lanes whose atomic may find another value than it did

    def subset(self, rows: Array) -> Place:
        return Place(self.memory, self.addresses[rows], self.cells[rows], self.lanes[rows], self.shared)

    def _raced(self, kind: int, type: Type, values: Array) -> Array | None:
        memory = self.memory
        memory.accesses += 1
        if not self.shared:
            return None
        if kind == races.WRITE:
            changes = (memory.values[self.cells] != values) | (memory.states[self.cells] != KNOWN)
            values = values + changes * np.uint16(races.CHANGES)
        return memory.log.record(kind, type, self.addresses, self.cells, self.lanes, values)

    def _give_first_values(self, type: Type) -> None:
        memory = self.memory
        unborn = (memory.states[self.cells] == UNBORN) & (self.addresses < ADDRESS_LIMIT)[:, None]
        if memory.source is not None and unborn.any():
            drawn = to_bytes(Data(memory.source(type, self.addresses, self.lanes)), type).bits.T
            cells = self.cells[unborn]
            memory.values[cells] = memory.initial[cells] = drawn[:, : unborn.shape[1]][unborn]
            memory.states[cells] = KNOWN

    def _read_bytes(self, type: Type, kind: int) -> tuple[Array, Array]:
        self._give_first_values(type)
        values, poison = self.memory.values[self.cells], self.memory.states[self.cells] != KNOWN
        raced = self._raced(kind, type, values)
        if raced is not None and kind == races.ATOMIC_READ:
            self.contended = np.any(raced, axis=1)[None]
        elif raced is not None:
            poison |= raced
        return values, poison

    def _write_bytes(self, values: Array, poison: Array, raced: Array | None) -> None:
        memory = self.memory
        memory.values[self.cells] = values
        memory.written[self.cells] = True
        memory.states[self.cells] = KNOWN
        memory.states[self.cells[poison if raced is None else poison | raced]] = POISON
        if memory.has_slack:
            memory.slack[self.cells] = 0

    def load(self, type: Type, kind: int = races.READ) -> Data:
        values, poison = self._read_bytes(type, kind)
        slack = None
        if self.memory.has_slack and (byte_slack := self.memory.slack[self.cells]).any():
            slack, torn = self._element_slack(type, byte_slack)
            poison = poison | torn
        data = recut(Data(values.T.astype(np.uint64)).poisoned(poison.T), 8, type.scalar.bits, type.count)
        return Data(data.bits, data.poison, slack)

    def _element_slack(self, type: Type, byte_slack: Array) -> tuple[Array | None, Array]:
        """The slack of each element, and the inexact bytes that are not read as the float that they belong to."""
        format = carried_format(type)
        if format is None:
            return None, byte_slack > 0
        size = format.width // 8
        foreign = self.memory.tags[self.cells] != np.tile(float_tags(format), type.count)
        slack = byte_slack[:, ::size]
        return slack.T, (foreign & (byte_slack > 0)) | (np.repeat(slack, size, axis=1) != byte_slack)

    def store(self, type: Type, data: Data, effect: Array | None = None) -> None:
        """For an atomic, `effect` is equal in lanes whose order does not matter."""
        content = to_bytes(data, type)
        values = content.bits.T.astype(np.uint8)
        if effect is None:
            raced = self._raced(races.WRITE, type, values)
        else:
            raced = self._raced(races.ATOMIC_WRITE, type, np.broadcast_to(effect[:, None], values.shape))
        self._write_bytes(values, content.poison_array().T, raced)
        format = carried_format(type)
        if format and data.slack is not None:
            self._write_slack(
                np.repeat(data.slack.T, format.width // 8, axis=1), np.tile(float_tags(format), type.count)
            )

    def _write_slack(self, slack: Array, tags: Array) -> None:
        self.memory.has_slack = True
        self.memory.slack[self.cells] = slack
        self.memory.tags[self.cells] = tags

    def copy_from(self, other: Place) -> None:
        words = types.vector(types.I32, -(-self.cells.shape[1] // 4))
        values, poison = other._read_bytes(words, races.READ)
        slack, tags = self.memory.slack[other.cells], self.memory.tags[other.cells]
        self._write_bytes(values, poison, self._raced(races.WRITE, types.I8, values))
        if slack.any():
            self._write_slack(slack, tags)
