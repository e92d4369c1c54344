"""Check a launch's arguments against the kernel's metadata, and lay them out."""

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from wavec.emit.elf_reader import damaged
from wavec.emulator.arrays import U8, Array, round_up
from wavec.emulator.kernels import Kernel
from wavec.emulator.memory import IMAGE_BASE, AddressSpace
from wavec.errors import LaunchError

_MAX_KERNARG_SIZE = 1 << 24
_POINTER_SIZE = 8
_HANDLES = ("sampler", "queue", "pipe", "image")  # OpenCL's; to the code they are pointers or numbers

# Where code object version 5 puts the hidden arguments: name -> (offset, size).
HIDDEN_LAYOUT = {
    **{f"block_count_{axis}": (4 * index, 4) for index, axis in enumerate("xyz")},
    **{f"group_size_{axis}": (12 + 2 * index, 2) for index, axis in enumerate("xyz")},
    "grid_dims": (64, 2),
    "dynamic_lds_size": (120, 4),
    "private_base": (192, 4),
    "shared_base": (196, 4),
    "queue_ptr": (200, 8),
}
HIDDEN_SIZE = 256


@dataclass(frozen=True)
class LocalMemory:
    """The argument for a pointer to LDS: so many bytes for each workgroup."""

    size: int


class Buffers:
    """Maps the caller's arrays. The kernel works on them in place, unless they have to be copied and copied back."""

    def __init__(self, memory: AddressSpace, placed: Mapping[int, Array] | None) -> None:
        self.memory = memory
        self.takes_addresses = placed is not None
        self._addresses: dict[int, int] = {}
        self._copies: list[tuple[Array, Array]] = []
        for address, array in (placed or {}).items():
            name = f"the buffer at {address:#x}"
            data = self._bytes_of(array, name)
            if not 0 <= address <= IMAGE_BASE - len(data):
                raise LaunchError(f"{name} does not end below {IMAGE_BASE:#x}")
            memory.place(name, int(address), data)

    def address_of(self, array: Array, name: str) -> int:
        if id(array) not in self._addresses:
            self._addresses[id(array)] = self.memory.allocate(name, self._bytes_of(array, name))
        return self._addresses[id(array)]

    def _bytes_of(self, array: Array, name: str) -> Array:
        if not isinstance(array, np.ndarray) or array.dtype.hasobject or not array.dtype.isnative:
            raise LaunchError(f"{name} must be a numpy array of plain data in native byte order")
        contiguous = np.asarray(array)
        if not array.flags.c_contiguous:
            contiguous = contiguous.copy()
            contiguous.flags.writeable = array.flags.writeable
            self._copies += [(array, contiguous)] * array.flags.writeable
        return contiguous.reshape(-1).view(U8)

    def copy_back(self) -> None:
        for array, contiguous in self._copies:
            array[...] = contiguous


class Arguments:
    """The kernel's argument segment."""

    def __init__(self, kernel: Kernel, values: Sequence[object], buffers: Buffers) -> None:
        self.kernel = kernel
        self.buffers = buffers
        self.lds_size = kernel.settings["group_segment_fixed_size"]
        self.declared: list[dict[str, Any]] = kernel.metadata.get(".args", [])
        size = kernel.settings["kernarg_size"]
        if size > _MAX_KERNARG_SIZE or any(
            not 0 <= at[".offset"] <= at[".offset"] + at[".size"] <= size for at in self.declared
        ):
            raise damaged(f"the arguments of '{kernel.name}' do not fit its argument segment")
        self.data = bytearray(size)
        self.explicit_end = kernel.arguments_start
        if kernel.metadata:
            self._place_as_declared(values)
        else:
            self._place_in_order(values)

    def _place_as_declared(self, values: Sequence[object]) -> None:
        explicit = [each for each in self.declared if not each[".value_kind"].startswith("hidden_")]
        if len(values) != len(explicit):
            plural = "s" * (len(explicit) != 1)
            raise LaunchError(f"kernel '{self.kernel.name}' takes {len(explicit)} argument{plural}, not {len(values)}")
        for index, (declared, value) in enumerate(zip(explicit, values, strict=True)):
            name = f"argument {index}" + (f" ({declared['.name']})" if ".name" in declared else "")
            self._check(name, declared, value)
            self._write(
                declared[".offset"], self._encode(name, value, declared[".size"], declared.get(".pointee_align", 16))
            )

    def _check(self, name: str, declared: dict[str, Any], value: object) -> None:
        kind, size = declared[".value_kind"], declared[".size"]
        is_address = isinstance(value, np.unsignedinteger) and value.nbytes == size
        if kind == "by_value" or (kind == "global_buffer" and size > _POINTER_SIZE):  # a buffer resource is a value
            right = isinstance(value, np.generic | bytes) and len(_raw(value)) == size
            wanted = f"a numpy scalar of {size} bytes" + (", such as np.int32(7)" if size == 4 else "")
        elif kind == "dynamic_shared_pointer":
            right, wanted = isinstance(value, LocalMemory) or is_address, "LocalMemory(size)"
        elif kind in _HANDLES:
            is_pointer = size == _POINTER_SIZE and (value is None or isinstance(value, np.ndarray))
            right = is_pointer or (isinstance(value, np.integer) and value.nbytes == size)
            wanted = "a numpy array or " * (size == _POINTER_SIZE) + f"a numpy integer of {size} bytes"
        elif kind != "global_buffer":
            raise LaunchError(f"{name} is of the kind '{kind}', which is not modelled")
        elif size == _POINTER_SIZE:
            right = value is None or isinstance(value, np.ndarray) or (is_address and self.buffers.takes_addresses)
            wanted = "a numpy array"
        else:
            right, wanted = is_address, "an address as np.uint32"
        if not right:
            raise LaunchError(f"{name} of kernel '{self.kernel.name}' must be {wanted}, not {_describe(value)}")

    def _place_in_order(self, values: Sequence[object]) -> None:
        """Without metadata, each value is aligned to its own size."""
        start = self.kernel.arguments_start
        for index, value in enumerate(values):
            if not (value is None or isinstance(value, np.ndarray | np.generic | bytes | LocalMemory)):
                raise LaunchError(f"argument {index} must be a numpy array or scalar, not {_describe(value)}")
            data = self._encode(f"argument {index}", value, 4 if isinstance(value, LocalMemory) else _POINTER_SIZE, 16)
            alignment = 1 << (len(data) - 1).bit_length()
            self._write(start + round_up(self.explicit_end - start, alignment), data)
        if self.kernel.descriptor_address and self.explicit_end > self.kernel.settings["kernarg_size"] > 0:
            limit = self.kernel.settings["kernarg_size"]
            raise LaunchError(f"kernel '{self.kernel.name}' takes {limit} bytes of arguments, not {self.explicit_end}")

    def _encode(self, name: str, value: object, size: int, lds_alignment: int) -> bytes:
        if isinstance(value, np.generic | bytes):
            return _raw(value)
        if isinstance(value, LocalMemory):
            if value.size < 0:
                raise LaunchError(f"{name} asks for {value.size} bytes of LDS")
            address = round_up(self.lds_size, max(lds_alignment, 1))
            self.lds_size = address + value.size
        else:
            address = self.buffers.address_of(value, name) if isinstance(value, np.ndarray) else 0
        return (address % (1 << 8 * size)).to_bytes(size, "little")

    def _write(self, offset: int, data: bytes) -> None:
        self.data += bytes(max(0, offset + len(data) - len(self.data)))
        self.data[offset : offset + len(data)] = data
        self.explicit_end = max(self.explicit_end, offset + len(data))

    def finish(self, hidden: dict[str, int], grid_prefix: list[int]) -> bytes:
        """Add what the runtime supplies. Hidden arguments that are not named in `hidden` are zero."""
        if self.kernel.arguments_start:
            self._write(0, struct.pack("<9I", *grid_prefix))
        if not self.kernel.metadata:
            self._write(round_up(self.explicit_end, 4 if self.kernel.arguments_start else 8), hidden_block(hidden))
        for declared in self.declared:
            if declared[".value_kind"].startswith("hidden_"):
                value, size = hidden.get(declared[".value_kind"].removeprefix("hidden_"), 0), declared[".size"]
                self._write(declared[".offset"], (value % (1 << 8 * size)).to_bytes(size, "little"))
        # Compilers load whole groups of words, also past the last argument.
        return bytes(self.data.ljust(round_up(len(self.data), 16) + 64, b"\0"))


def hidden_block(hidden: dict[str, int]) -> bytes:
    block = bytearray(HIDDEN_SIZE)
    for name, (offset, size) in HIDDEN_LAYOUT.items():
        block[offset : offset + size] = hidden[name].to_bytes(size, "little")
    return bytes(block)


def _raw(value: np.generic | bytes) -> bytes:
    return value if isinstance(value, bytes) else value.tobytes()


def _describe(value: object) -> str:
    if isinstance(value, np.generic | bytes):
        return f"{type(value).__name__} ({len(_raw(value))} bytes)"
    return "an array" if isinstance(value, np.ndarray) else f"a Python {type(value).__name__}"
