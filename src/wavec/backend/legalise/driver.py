"""Walks a function, replacing every value by legal ones. The graph stays as it is."""

from wavec.backend.abi.linkage import Linkage
from wavec.backend.flow.normalise import bare_edge
from wavec.backend.legalise import (
    addresses,
    argument_metadata,
    calls,
    convention,
    inputs,
    kernel_arguments,
    memory,
    stack,
    symbols,
    vectors,
)
from wavec.backend.legalise.atomics import lower_atomic
from wavec.backend.legalise.branches import branch_condition
from wavec.backend.legalise.images import drop_unused_components
from wavec.backend.legalise.intrinsics import lower_intrinsic
from wavec.backend.legalise.lowering import Lowering, legal_type
from wavec.backend.legalise.memory_model import lower_fence
from wavec.backend.legalise.operations import split
from wavec.backend.legalise.pair_arithmetic import pair_arithmetic
from wavec.backend.legalise.parts import composite, elements_of, flatten, part_types, unflatten
from wavec.backend.legalise.reals import sign_source
from wavec.facts import known_bits
from wavec.ir import ops
from wavec.ir.dead import remove_dead_values
from wavec.ir.module import Function, Module
from wavec.ir.types import I1, I32, POINTER, VECTOR, VOID, Type
from wavec.ir.values import DIVERGENT, SCALAR, Block, Value, constant, undef
from wavec.mir.function import KERNEL, MachineFunction
from wavec.native import final
from wavec.optimise.intrinsics import WORKITEM_IDS
from wavec.rules.language import FUSE, LOWER
from wavec.rules.matcher import Matcher, is_same
from wavec.target import Target


def legalise(module: Module, function: Function, output: MachineFunction, target: Target, linkage: Linkage) -> None:
    """Takes a function whose divergence is known, and fills in what it can of `output.interface`."""
    remove_dead_values(function)
    _Legaliser(module, function, output, target, linkage).run()


@final
class _Legaliser(Lowering):
    def __init__(
        self, module: Module, function: Function, output: MachineFunction, target: Target, linkage: Linkage
    ) -> None:
        super().__init__(module, function, output, target, linkage)
        self.fusions = Matcher(target, FUSE)
        self.lowerings = Matcher(target, LOWER)
        self.sign_extended_loads: set[Value] = set()
        self.incoming: dict[Value, list[list[Value]]] = {}  # the parts of a phi's arguments, by edge
        self.loop_phis: list[tuple[Value, list[Value]]] = []
        # The function as it was, by block.
        self.original_phis: list[list[Value]] = []
        self.bodies: list[list[Value]] = []
        self.bare_edges: list[Block | None] = []

    def run(self) -> None:
        function = self.function
        pair_arithmetic(function, self.chip)
        self.position = function.position
        self.interface.lds_size = self.linkage.lds.size(function)
        for block in function.blocks:
            self._set_aside(block)
        if self.output.kind == KERNEL:
            kernel_arguments.load_kernel_arguments(self, self.bodies)
        else:
            convention.receive_arguments(self)
        for block in function.blocks:
            self._lower_block(block, self.bodies[block.index], self.bare_edges[block.index])
        for phi, parts in self.loop_phis:
            for index, part in enumerate(parts):
                part.args = [edge[index] for edge in self.incoming[phi]]
            phi.args = []  # or the old loop would be left to the garbage collector
        function.blocks[0].values[:0] = self.inputs.values()
        function.arguments = []
        remove_dead_values(function)
        if self.reads_images:
            drop_unused_components(function)
        inputs.note_inputs(self)
        if self.uses_hidden_arguments:
            argument_metadata.add_hidden_arguments(self)

    def _set_aside(self, block: Block) -> None:
        """Empties the block, and notes what has to be known before the values that it concerns are reached."""
        self.original_phis.append(block.phis)
        self.bodies.append(block.values)
        self.bare_edges.append(bare_edge(block))
        for value in block.values:
            if value.op in (ops.SEXT, ops.SMIN, ops.SMAX, ops.SLT, ops.SLE, ops.SITOFP):
                for arg in value.args:
                    if arg.op == ops.LOAD and arg.uses == 1:
                        self.sign_extended_loads.add(arg)
            elif value.op == ops.INTRINSIC and value.text in WORKITEM_IDS:
                self.interface.workitem_ids = max(self.interface.workitem_ids, WORKITEM_IDS.index(value.text) + 1)
            elif value.op == ops.CALL:
                dimensions = calls.workitem_ids_needed(self, value)
                self.interface.workitem_ids = max(self.interface.workitem_ids, dimensions)
        block.phis, block.values = [], []

    def _lower_block(self, block: Block, body: list[Value], edge: Block | None) -> None:
        self.block = block
        for phi in self.original_phis[block.index]:
            self._lower_phi(phi)
        for index in range(len(body) - 1):
            original = body[index]
            self.position = original.position
            if original.op == ops.CALL and original is body[-2] and calls.is_tail_call(self, original, body[-1]):
                self.append(calls.lower_tail_call(self, original))
                return
            original.forward = self._lower(original)
        last = body[-1]
        self.position = last.position
        if edge is not None:
            self._feed_phis(edge)
        if last.op == ops.JUMP:
            self._feed_phis(block)
        if last.op == ops.BRANCH:
            last.args = [branch_condition(self, block, last)]
        self.append(convention.lower_return(self, last) if last.op == ops.RETURN else last)

    def _feed_phis(self, source: Block) -> None:
        join = source.succs[0]
        place = source.place
        for phi in self.original_phis[join.index]:
            edges = self.incoming.get(phi)
            if edges is None:
                edges = self.incoming[phi] = [[] for _ in join.preds]
            if not edges[place]:
                edges[place] = flatten(self, self.legal(phi.args[place]))

    def _lower_phi(self, phi: Value) -> None:
        loop = self.block.loop
        is_header = loop is not None and loop.header is self.block
        edges = [] if is_header else self.incoming.pop(phi)
        parts: list[Value] = []
        for index, type in enumerate(part_types(phi.type)):
            args = [edge[index] for edge in edges]
            if args and all(is_same(arg, args[0]) for arg in args):
                parts.append(args[0])
                continue
            part = Value(ops.PHI, type, args, 0, 0, phi.position)
            part.id, self.count = self.count, self.count + 1
            part.level = SCALAR if type is I1 and phi.level != DIVERGENT else phi.level
            if args:
                known_bits.meet(part, args)
            elif type is I32:
                part.zeros = phi.zeros >> 32 * index & I32.mask
            parts.append(self.block.append(part))
        if is_header:
            self.loop_phis.append((phi, parts))
        phi.forward = unflatten(self, phi.type, parts)

    def legal(self, value: Value) -> Value:
        replacement = value.forward
        if replacement is not None:
            return replacement
        op = value.op
        if op == ops.CONST:
            return constant(legal_type(value.type), value.imm) if value.type.kind == POINTER else value
        if op == ops.UNDEF:
            return undef(legal_type(value.type))
        if op == ops.SYMBOL:
            return symbols.symbol_address(self, value)
        return value if op <= ops.METADATA else self._lower(value)

    def _lower(self, original: Value) -> Value:
        op = original.op
        if ops.ALLOCA <= op <= ops.FENCE:
            return self._lower_memory(original)
        if op == ops.CALL:
            return calls.lower_call(self, original)
        if op == ops.ASM:
            from wavec.backend.legalise.assembly import lower_assembly  # the parser takes long to import

            return lower_assembly(self, original)
        match = self.fusions.find(original, original.block)
        if match is not None:
            match.values = [value if value.type is VOID else self.legal(value) for value in match.values]
            return self.apply(match)
        args = [self.legal(arg) for arg in original.args]
        if op == ops.COPYSIGN:
            args[1] = self.legal(sign_source(original.args[1]))
        if op == ops.ADDRSPACECAST:
            return self._cast(original, args[0])
        if op == ops.AGGREGATE:
            return composite(op, original.type, args)
        if ops.EXTRACTELEMENT <= op <= ops.INSERTVALUE:
            return vectors.rearrange(self, original, [addresses.summed(self, arg) for arg in args])
        if op == ops.INTRINSIC:
            return lower_intrinsic(self, original, [addresses.summed(self, arg) for arg in args])
        return self.make(op, legal_type(original.type), args, original.imm, original.flags)

    def _lower_memory(self, original: Value) -> Value:
        op = original.op
        if op == ops.LOAD:
            return memory.lower_load(self, original, original in self.sign_extended_loads)
        if op == ops.ALLOCA:
            return stack.lower_alloca(self, original)
        if op in (ops.ATOMIC, ops.CMPXCHG):
            return lower_atomic(self, original)
        if op == ops.STORE:
            memory.lower_store(self, original)
        else:
            lower_fence(self, original)
        return undef(VOID)

    def _cast(self, original: Value, pointers: Value) -> Value:
        source = original.args[0]
        old, new, may_be_null = source.type.scalar.space, original.type.scalar.space, source.op != ops.ALLOCA
        cast = [addresses.cast_space(self, each, old, new, may_be_null) for each in elements_of(self, pointers)]
        return composite(ops.AGGREGATE, original.type, cast) if original.type.kind == VECTOR else cast[0]

    def make(self, op: int, type: Type, args: list[Value], imm: int = 0, flags: int = 0) -> Value:
        if type.kind == VECTOR and not _ignores_elements(op, args):
            return vectors.each_element(self, op, type, args, imm, flags)
        if op == ops.PTRADD:
            return addresses.add_to_pointer(self, args[0], args[1], imm)
        for index in range(len(args)):
            if args[index].op == ops.PTRADD:
                args[index] = addresses.summed(self, args[index])
        value = Value(op, type, args, imm, flags, self.position)
        match = self.lowerings.find(value, self.block)
        return split(self, value) if match is None else self.apply(match)


def _ignores_elements(op: int, args: list[Value]) -> bool:
    return op in (ops.BITCAST, ops.FREEZE, ops.HOLD) or (op == ops.SELECT and args[0].type is I1)
