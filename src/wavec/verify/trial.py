"""One run of a function on the interpreter, with its inputs and what it leaves."""

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from wavec.errors import UsageError
from wavec.ir import types
from wavec.ir.module import Function, Module
from wavec.ir.types import Type
from wavec.ir.values import Attributes, Value
from wavec.options import HSA_TRIPLE, Options
from wavec.verify.inputs import Inputs
from wavec.verify.interpreter.data import Array, Data, Held, assembled, filled, leaves, parts_of, recut, to_bytes
from wavec.verify.interpreter.formats import format_of, travels_as_single
from wavec.verify.interpreter.launch import Launch
from wavec.verify.interpreter.machine import Machine
from wavec.verify.interpreter.memory import POISON, PRIVATE_BASE, STATIC_BASE, Memory
from wavec.verify.interpreter.resources import raw_resources

LOCAL_ARGUMENT_SIZE = 8192
_PRIVATE_ARGUMENT_SIZE = 256
_FAT_POINTER_OFFSET = 1 << 16
_GIVEN_SPACING = 1 << 38
_DISPATCH_PACKET_SIZE, _HIDDEN_SIZE = 64, 256


@dataclass
class Given:
    """Inputs that are not drawn: what the user gave, or what an earlier run drew."""

    arguments: list[Held | None]  # None where the argument points into the stack or LDS
    memory: dict[int, Array]
    pointees: dict[int, Array] = field(default_factory=dict)  # (lanes, bytes), by argument


def packed(type: Type, held: Held) -> Array:
    """The bytes of a value in each lane: (lanes, size)."""
    parts = parts_of(held)
    content = np.zeros((parts[0].bits.shape[1] if parts else 1, type.size), np.uint8)
    for (offset, leaf), part in zip(leaves(type), parts, strict=True):
        content[:, offset : offset + leaf.store_size] = to_bytes(part, leaf).bits.T
    return content


def _unpacked(type: Type, raw: bytes, lanes: int) -> Held:
    content = np.repeat(np.frombuffer(raw, np.uint8).astype(np.uint64)[:, None], lanes, axis=1)
    parts = [
        recut(Data(content[offset : offset + leaf.store_size]), 8, leaf.scalar.bits, leaf.count)
        for offset, leaf in leaves(type)
    ]
    return assembled(type, parts)


def given_by_user(function: Function, values: Sequence[object], lanes: int) -> Given:
    """Arrays are buffers; numpy scalars and bytes are passed by value; None stands for a pointer to LDS."""
    if len(values) != len(function.arguments):
        raise UsageError(f"@{function.name} takes {len(function.arguments)} arguments, not {len(values)}")
    given = Given([], {})
    addresses: dict[int, int] = {}
    for index, (argument, value) in enumerate(zip(function.arguments, values, strict=True)):
        pointee = function.params[index].pointee
        type = pointee or argument.type
        raw = value.tobytes() if isinstance(value, np.generic) else value
        held: Held | None = None
        if isinstance(value, np.ndarray) and type.kind == types.POINTER and type.bits == 64:
            address = addresses.setdefault(id(value), (index + 1) * _GIVEN_SPACING)
            given.memory[address] = np.frombuffer(value.tobytes(), np.uint8)
            held = filled(type, address, lanes)
        elif isinstance(raw, bytes) and len(raw) in (type.size, type.store_size):
            held = _unpacked(type, raw, lanes)
        elif type.space != types.LOCAL:
            wanted = "an array" if type.kind == types.POINTER else f"a scalar of {type.size} bytes"
            raise UsageError(f"argument {index} of @{function.name} must be {wanted}")
        if pointee and held is not None:
            given.pointees[index], held = packed(type, held), None
        given.arguments.append(held)
    return given


class Trial:
    """Raises Undefined or Unsupported if there is no outcome to compare."""

    def __init__(self, module: Module, function: Function, options: Options, launch: Launch, max_steps: int) -> None:
        self.module = module
        self.function = function
        self.options = options
        self.launch = launch
        self.max_steps = max_steps
        self.steps = 0

    def run(self, source: Callable[[], Inputs] | Given) -> None:
        with np.errstate(all="ignore"):
            self._run_once(source, {})
            racing = self.memory.log.find_races(self.memory.written)
            if racing:
                self._run_once(source, racing)

    def _run_once(self, source: Callable[[], Inputs] | Given, racing: dict[int, Array]) -> None:
        inputs = None if isinstance(source, Given) else source()
        self.memory = Memory(self.launch, inputs.in_memory if inputs else None, racing)
        self.machine = Machine(self.module, self.options, self.memory, self.max_steps)
        if isinstance(source, Given):
            self.given = source
            for address, content in source.memory.items():
                self.memory.preset(address, content)
        elif inputs:
            self.given = self._draw_arguments(inputs)
        self.stack_cells: dict[int, Array] = {}
        self.arguments = [self._argument(index) for index in range(len(self.function.arguments))]
        if self.function.is_kernel:
            self._add_segments()
        try:
            self.result = self.machine.call(self.function, self.arguments, self.launch.exists)
        finally:
            self.steps += self.machine.effort()

    def replayed(self) -> Given:
        """The inputs of this run."""
        memory = {address: self.memory.initial[cells] for address, cells in self.memory.global_runs()}
        return Given(self.given.arguments, memory, self.given.pointees)

    def _draw_arguments(self, inputs: Inputs) -> Given:
        given = Given([], {})
        for index, (argument, attributes) in enumerate(zip(self.function.arguments, self.function.params, strict=True)):
            lanes = self._drawing_lanes(attributes)
            space = argument.type.space
            if space == types.PRIVATE or (attributes.has("byref") and self.function.is_kernel):
                type = attributes.pointee or types.vector(types.I32, _PRIVATE_ARGUMENT_SIZE // 4)
                given.pointees[index] = packed(type, _draw(inputs, type, index, lanes))
            if index in given.pointees or space == types.LOCAL:
                given.arguments.append(None)
            elif self._is_resource(argument):
                bases = inputs.argument(types.pointer(types.GLOBAL), index << 12, lanes)
                bits, type = raw_resources(bases, self.options.chip.generation), argument.type
                if space == types.BUFFER_POINTER:
                    bits = bits << 32 | _FAT_POINTER_OFFSET
                given.arguments.append(recut(Data(bits), type.bits, type.scalar.bits, type.count))
            else:
                given.arguments.append(self._passable(_draw(inputs, argument.type, index, lanes), argument))
        return given

    def _is_resource(self, argument: Value) -> bool:
        if argument.type.space in (types.BUFFER_POINTER, types.BUFFER_RESOURCE):
            return argument.type.count == 1
        if argument.type.bits != 128:
            return False
        accesses = [value for block in self.function.blocks for value in block.values if ".buffer." in value.text]
        return any(argument in value.args[".load" not in value.text :] for value in accesses)

    def _passable(self, held: Held, argument: Value) -> Held:
        """Within the argument's range, and unchanged by the way that it is passed."""
        parts = []
        for (_, type), part in zip(leaves(argument.type), parts_of(held), strict=True):
            bits = part.bits & (type.scalar.mask ^ argument.zeros)
            if travels_as_single(type, self.options.chip) and not self.function.is_kernel:
                format = format_of(type)
                bits = np.where(format.is_signalling(bits), bits | format.quiet, bits)
            parts.append(Data(bits))
        return assembled(argument.type, parts)

    def _drawing_lanes(self, attributes: Attributes) -> Array:
        launch = self.launch
        if self.function.is_kernel:
            return np.zeros(launch.lanes, np.int64)
        return launch.first_active(launch.exists) if attributes.has("inreg") else launch.index

    def _argument(self, index: int) -> Held:
        held, type, launch = self.given.arguments[index], self.function.arguments[index].type, self.launch
        if held is not None:
            return held
        if type.space == types.LOCAL:
            return filled(type, self.memory.new_object(LOCAL_ARGUMENT_SIZE), launch.lanes)
        content = self.given.pointees[index]
        if type.space != types.PRIVATE:
            return filled(type, self._static_object(content[0].tobytes()), launch.lanes)
        offset = self.memory.new_object(content.shape[1])
        self.stack_cells[index] = self.memory.preset(PRIVATE_BASE + (launch.index[:, None] << 32) + offset, content)
        return filled(type, offset, launch.lanes)

    def _static_object(self, content: bytes, known: Sequence[int] | None = None) -> int:
        address = STATIC_BASE + self.memory.new_object(len(content))
        cells = self.memory.preset(address, np.frombuffer(content, np.uint8))
        if known is not None:
            self.memory.states[np.delete(cells, known)] = POISON
        return address

    def _add_segments(self) -> None:
        """The launch's shape, as the runtime tells it to a kernel."""
        grid, block = self.launch.grid, self.launch.block
        items = [groups * size for groups, size in zip(grid, block, strict=True)]
        dimensions = max([axis + 1 for axis in range(3) if items[axis] > 1], default=1)
        packet = struct.pack("<5H2x3I", 0, dimensions, *block, *items).ljust(_DISPATCH_PACKET_SIZE, b"\0")
        self.machine.segments["amdgcn.dispatch.ptr"] = self._static_object(packet, range(2, 24))
        version = self.options.code_object_version * 100 or int(
            self.module.flags.get("amdhsa_code_object_version", 600)
        )
        if (self.options.triple or self.module.triple or HSA_TRIPLE).endswith("amdhsa"):
            hidden = struct.pack("<3I3H46xH", *grid, *block, dimensions) if version >= 500 else bytes(24)
            address = self._static_object(hidden.ljust(_HIDDEN_SIZE, b"\0"), range(len(hidden)))
            self.machine.segments["amdgcn.implicitarg.ptr"] = address


def _draw(inputs: Inputs, type: Type, index: int, lanes: Array) -> Held:
    parts = [
        Data(inputs.argument(leaf, (index << 12) + number, lanes)) for number, (_, leaf) in enumerate(leaves(type))
    ]
    return assembled(type, parts)
