"""Runs functions: all lanes of a launch in step, each block for the lanes that wait at it."""

from typing import Any

import numpy as np

from wavec.ir import ops, types
from wavec.ir.module import Function, Module, Variable
from wavec.ir.values import Block, Value
from wavec.options import Options
from wavec.target import numbers_in
from wavec.verify.interpreter import accesses, buffers, matrices, shapes, small_floats, waves
from wavec.verify.interpreter.context import Context, FloatRules, Handler
from wavec.verify.interpreter.data import (
    Array,
    Data,
    Held,
    Undefined,
    Unsupported,
    all_poison,
    assembled,
    filled,
    leaves,
    merged,
    parts_of,
    to_bytes,
)
from wavec.verify.interpreter.formats import TINY, format_of, travels_as_single
from wavec.verify.interpreter.memory import POISON, PRIVATE_BASE, STATIC_BASE, UNBORN, Memory
from wavec.verify.interpreter.order import Region, nested_order

_OPERATIONS = shapes.ARITHMETIC | shapes.OPERATIONS | accesses.OPERATIONS | waves.OPERATIONS | small_floats.OPERATIONS
_DEEPEST_CALL = 40
_STEPS_PER_ACCESS = 8
DYNAMIC_LDS_SIZE = 16384
_LARGEST_ALLOCA = 1 << 17


class TooLong(Undefined):
    """The step limit was reached."""


def _handler(value: Value) -> Handler:
    is_intrinsic = value.op == ops.INTRINSIC
    handler = _OPERATIONS.get(value.text if is_intrinsic else value.op)
    handler = handler or matrices.find_operation(value.text) or buffers.find_operation(value.text)
    if handler is None:
        raise Unsupported(f"llvm.{value.text}" if is_intrinsic else f"the operation {ops.NAMES[value.op]}")
    return handler


class _Plan:
    """What is worked out once for a function."""

    def __init__(self, function: Function, options: Options) -> None:
        self.high_address = [*numbers_in(function, "amdgpu-32bit-address-high-bits"), 0][0] << 32
        self.region = nested_order(function.blocks[0])
        self.floats = FloatRules(function, options)
        # Lanes that have left a block may still need these when others run it again.
        self.outliving: set[Value] = set()
        for block in function.blocks:
            for value in block.phis + block.values:
                self.outliving.update(arg for arg in value.args if arg.block is not block)


class Machine:
    def __init__(self, module: Module, options: Options, memory: Memory, max_steps: int) -> None:
        self.module = module
        self.options = options
        self.memory = memory
        self.launch = memory.launch
        self.max_steps = max_steps
        self.steps = 0
        self.visited: set[Block] = set()
        self.segments: dict[str, int] = {}
        self.addresses: dict[str, int] = {}
        self.variable_cells: dict[str, Array] = {}
        self.dynamic_lds = 0  # its address, if the function uses it
        self.alloca_bytes = 0  # in each lane
        self._functions: dict[int, Function] = {}
        self._plans: dict[Function, _Plan] = {}
        self._constants: dict[Value, Held] = {}
        self._allocas: dict[tuple[Value, int], int] = {}

    def effort(self) -> int:
        """Steps, weighted by what they cost to interpret."""
        return (self.steps + _STEPS_PER_ACCESS * self.memory.accesses) * (1 + self.launch.lanes // 512)

    def call(self, function: Function, args: list[Held], active: Array, depth: int = 0) -> Held:
        if not function.blocks:
            raise Unsupported(f"a call of @{function.name}, which is only declared")
        if depth > _DEEPEST_CALL:
            raise Undefined("calls nest too deeply", np.flatnonzero(active))
        if function not in self._plans:
            self._plans[function] = _Plan(function, self.options)
        plan = self._plans[function]
        context = Context(self.launch, self.memory, self.options, plan.floats, active, plan.high_address, self.segments)
        return _Frame(self, plan, context, depth).run(function, args)

    def constant(self, context: Context, value: Value) -> Held:
        if value not in self._constants:
            self._constants[value] = self._evaluate(context, value)
        return self._constants[value]

    def _evaluate(self, context: Context, value: Value) -> Held:
        lanes = context.launch.lanes
        if value.op == ops.CONST:
            return filled(value.type, value.imm, lanes)
        if value.op == ops.SYMBOL:
            return filled(value.type, self._address(context, value.text), lanes)
        if value.op == ops.BYTES:
            return [filled(types.I8, ord(character), lanes) for character in value.text]
        if value.op == ops.ZERO:
            return assembled(value.type, [filled(leaf, 0, lanes) for _, leaf in leaves(value.type)])
        if value.op in (ops.UNDEF, ops.METADATA) or value.block is not None:
            return assembled(value.type, [all_poison(leaf, lanes) for _, leaf in leaves(value.type)])
        return _handler(value)(context, value, *[self.constant(context, arg) for arg in value.args])

    def _address(self, context: Context, name: str) -> int:
        if name in self.addresses:
            return self.addresses[name]
        variable = self.module.variables.get(name)
        if variable is None:
            self.addresses[name] = STATIC_BASE + self.memory.new_object(0)
            self._functions[self.addresses[name]] = self.module.functions[name]
        elif variable.space != types.LOCAL:
            self._create(context, variable)
        elif variable.type.size:
            self.addresses[name] = self.memory.new_object(variable.type.size)
        else:
            self.addresses[name] = self.dynamic_lds = self.dynamic_lds or self.memory.new_object(DYNAMIC_LDS_SIZE)
        return self.addresses[name]

    def _create(self, context: Context, variable: Variable) -> None:
        if variable.initialiser is None or variable.space not in (types.FLAT, types.GLOBAL, types.CONSTANT):
            raise Unsupported(f"the variable @{variable.name}, which has no initial value")
        address = self.addresses[variable.name] = STATIC_BASE + self.memory.new_object(variable.type.size)
        content = np.zeros(variable.type.size, np.uint8)
        unknown = np.zeros(variable.type.size, bool)
        self._lay_out(context, variable.initialiser, content, unknown)
        cells = self.memory.preset(address, content)
        if not variable.constant:  # a constant may hold addresses, which differ in the code object
            self.variable_cells[variable.name] = cells
        self.memory.states[cells[unknown]] = POISON

    def _lay_out(self, context: Context, value: Value, content: Array, unknown: Array) -> None:
        size = value.type.store_size
        if value.op == ops.UNDEF:
            unknown[:size] = True
        elif value.op in (ops.CONST, ops.BYTES):
            raw = value.text.encode("latin-1") if value.op == ops.BYTES else value.imm.to_bytes(size, "little")
            content[:size] = np.frombuffer(raw, np.uint8)
        elif value.op == ops.AGGREGATE and value.type.kind != types.VECTOR:
            for index, member in enumerate(value.args):
                offset = value.type.offset_of(index)
                self._lay_out(context, member, content[offset:], unknown[offset:])
        elif value.op != ops.ZERO:
            data = to_bytes(parts_of(self.constant(context, value))[0], value.type)
            content[:size], unknown[:size] = data.bits[:, 0], data.poison_array()[:, 0]

    def callees(self, context: Context, pointer: Data) -> list[tuple[Function, Array]]:
        addresses = context.known(pointer, "a callee")
        context.forbid(~np.isin(addresses, np.array(list(self._functions), np.uint64))[None], "a callee is no function")
        return [
            (self._functions[address], context.active & (addresses == address))
            for address in np.unique(addresses[context.active]).tolist()
        ]

    def allocate(self, context: Context, owner: Value, depth: int, size: int) -> Data:
        """Stack memory. Its owner gets the same again, wiped, on each call at one depth."""
        if size > _LARGEST_ALLOCA:
            raise Undefined("an alloca is too large")
        reusable = owner.op != ops.ALLOCA or (owner.block is not None and not owner.block.preds)
        offset = self._allocas.get((owner, depth)) if reusable else None
        if offset is None:
            offset = self._allocas[owner, depth] = self.memory.new_object(size)
            self.alloca_bytes += size
        else:
            starts = PRIVATE_BASE + (np.flatnonzero(context.active) << 32) + offset
            cells = self.memory.cells_at(starts[:, None] + np.arange(size))
            self.memory.states[cells] = UNBORN
        return filled(types.pointer(types.PRIVATE), offset, self.launch.lanes)


class _Frame:
    def __init__(self, machine: Machine, plan: _Plan, context: Context, depth: int) -> None:
        self.machine = machine
        self.plan = plan
        self.context = context
        self.depth = depth
        self.caller_count = np.count_nonzero(context.active)
        self.held: dict[Value, Any] = {}
        self.waiting: dict[Block, Array] = {}
        self.result: Held | None = None

    def run(self, function: Function, args: list[Held]) -> Held:
        if len(args) != len(function.arguments):
            raise Unsupported(f"a call of @{function.name} with other arguments than it declares")
        for argument, attributes, held in zip(function.arguments, function.params, args, strict=True):
            copied = attributes.pointee if attributes.has("byval") else None
            self.held[argument] = self._copy(argument, held, copied.size) if copied else held
        self.waiting[function.blocks[0]] = self.context.active
        self._run_region(self.plan.region)
        assert self.result is not None
        return self.result

    def _copy(self, argument: Value, pointer: Any, size: int) -> Data:
        copy = self.machine.allocate(self.context, argument, self.depth, size)
        move = Value(ops.INTRINSIC, types.VOID, [argument, argument])
        _OPERATIONS["memcpy"](self.context, move, copy, pointer, filled(types.I32, size, self.context.launch.lanes))
        return copy

    def _run_region(self, region: Region) -> None:
        for item in region:
            if isinstance(item, list):
                self._run_region(item)
                while item[0] in self.waiting:
                    self._run_region(item)
            elif item in self.waiting:
                self._run_block(item)

    def _get(self, value: Value) -> Any:
        held = self.held.get(value)
        return self.machine.constant(self.context, value) if held is None else held

    def _run_block(self, block: Block) -> None:
        machine, context, held = self.machine, self.context, self.held
        active = context.active = self.waiting.pop(block)
        machine.steps += len(block.values) + len(block.phis)
        machine.visited.add(block)
        if machine.effort() > machine.max_steps:
            raise TooLong("it runs too long", np.flatnonzero(active))
        partial = np.count_nonzero(active) < self.caller_count
        for value in block.values[:-1]:
            result = self._compute(value, [self._get(arg) for arg in value.args])
            if partial and value in self.plan.outliving and value in held:
                result = merged(active, result, held[value])
            held[value] = result
        self._leave(block, block.values[-1])

    def _compute(self, value: Value, args: list[Any]) -> Held:
        if value.op == ops.CALL:
            passed = [self._passed(held, arg.type) for held, arg in zip(args[1:], value.args[1:], strict=True)]
            result = self._passed(self._call(args[0], passed), value.type)
        elif value.op == ops.ALLOCA:
            size = int(self.context.known(args[0], "an alloca's size")[self.context.active].max())
            result = self.machine.allocate(self.context, value, self.depth, size)
            if value.type.space == types.FLAT:
                result = Data(result.bits + np.uint64(PRIVATE_BASE))
        else:
            result = _handler(value)(self.context, value, *args)
        if value.zeros and value.op in (ops.LOAD, ops.CALL) and isinstance(result, Data):  # a stated range
            return result.poisoned(result.bits & value.zeros != 0)
        return result

    def _passed(self, held: Held, type: types.Type) -> Held:
        if not isinstance(held, Data) or not travels_as_single(type, self.context.options.chip):
            return held
        is_nan = np.isnan(format_of(type).decode(held.bits))
        return Data(held.bits, held.poison, np.maximum(held.slack_array(), is_nan * TINY))

    def _call(self, pointer: Data, args: list[Held]) -> Held:
        result: Held | None = None
        for function, lanes in self.machine.callees(self.context, pointer):
            returned = self.machine.call(function, args, lanes, self.depth + 1)
            result = returned if result is None else merged(lanes, returned, result)
        assert result is not None
        return result

    def _leave(self, block: Block, terminator: Value) -> None:
        context = self.context
        active = context.active
        if terminator.op == ops.RETURN:
            returned = self._get(terminator.args[0]) if terminator.args else []
            self.result = returned if self.result is None else merged(active, returned, self.result)
        elif terminator.op == ops.JUMP:
            self._enter(block, block.succs[0], active)
        elif terminator.op == ops.UNREACHABLE:
            _handler(terminator)(context, terminator)
        else:
            selector = context.known(self._get(terminator.args[0]), "a branch condition")
            cases = [case.imm for case in terminator.args[1:]] if terminator.op == ops.SWITCH else [0]
            for case, target in zip(cases, block.succs[1:], strict=True):
                self._enter(block, target, active & (selector == case))
                active = active & (selector != case)
            self._enter(block, block.succs[0], active)

    def _enter(self, source: Block, target: Block, lanes: Array) -> None:
        if not np.count_nonzero(lanes):
            return
        if target.phis:
            edge = target.preds.index(source)
            partial = np.count_nonzero(lanes) < self.caller_count
            for phi, incoming in [(phi, self._get(phi.args[edge])) for phi in target.phis]:
                self.held[phi] = merged(lanes, incoming, self.held[phi]) if partial and phi in self.held else incoming
        self.waiting[target] = self.waiting[target] | lanes if target in self.waiting else lanes
