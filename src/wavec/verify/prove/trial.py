"""Runs an example of a rule: the compiler applies the rule in a small kernel, and the emulator runs the code.

Patterns may use operations that LLVM has no text for, so the pattern is grafted into the kernel's IR, between values
that are marked by an xor with a constant of their own.
"""

import numpy as np
import z3

from wavec.api import finish
from wavec.backend.abi.linkage import Linkage
from wavec.backend.job import Job, start_module
from wavec.emulator.launch import run
from wavec.facts.fold import float_bits, float_value, signed
from wavec.ir import ops
from wavec.ir.dead import remove_dead_values
from wavec.ir.graph import analyse
from wavec.ir.types import FLOAT, I1, I32, Type, integer
from wavec.ir.values import SCALAR, Block, Value, constant
from wavec.isa.semantics.symbolic import SymbolicAlgebra
from wavec.optimise.builder import Builder
from wavec.pipeline import IR_PASSES, MACHINE_PASSES
from wavec.reader import read_module
from wavec.rules import conditions
from wavec.rules.language import LOWER, SELECT, Term
from wavec.verify.prove.accuracy import fault_in_samples, tolerance_of
from wavec.verify.prove.claims import Premise, is_allowed
from wavec.verify.prove.evaluator import Outcome
from wavec.verify.prove.examples import Example, draw
from wavec.verify.prove.instances import Setting, variables
from wavec.verify.prove.report import describe_case
from wavec.verify.prove.samples import Samples

_ROWS = 16
_CELL_WORDS = 8  # a row has a cell for each variable, and one for the result
_MARK = 0x5EED0100


def fault_when_run(example: Example) -> str:
    """Raises `wavec.Error` if the example cannot be compiled or run."""
    kernel = _Kernel(example)
    columns = {each: _column(example, each) for each in kernel.variables}
    rows = [{each: column[row] for each, column in columns.items()} for row in range(_ROWS)]
    cells = [value.to_bytes(4 * _CELL_WORDS, "little") for row in rows for value in (*row.values(), 0)]
    given = np.frombuffer(b"".join(cells), np.uint8).reshape(_ROWS, len(columns) + 1, -1).copy()
    taken = np.zeros_like(given)
    run(kernel.compile(), "trial", grid=_ROWS, block=1, args=[given, taken])
    mark, mask = kernel.mark(len(columns)), kernel.types[-1].mask
    results = [(int.from_bytes(row[-1].tobytes(), "little") ^ mark) & mask for row in taken]
    if not kernel.fired:
        return "the compiler chose another rule in a whole kernel"
    return _fault_in_results(example, rows, results)


def _column(example: Example, variable: Term) -> list[int]:
    """Inputs of which the example's facts are true."""
    if variable.op in example.constants:
        return [example.constants[variable.op]] * _ROWS
    type, column = example.instance.type_of(variable), []
    significant = type.bits + 1 - max(1, example.fact(conditions.SIGN_BITS, variable))
    is_number = example.fact(conditions.NEVER_NAN, variable) or example.fact(conditions.QUIET, variable)
    if example.fact(conditions.CANONICAL, variable) or example.fact(conditions.HOLDS_HALF, variable):
        return [float_bits((row * 5 + variable.op) % _ROWS / 4 - 2, type) for row in range(_ROWS)]
    for value in draw(example.instance, variable, _ROWS, seed=7):
        value = signed(value & (1 << significant) - 1, significant) & type.mask
        value = value & ~example.fact(conditions.KNOWN_ZEROS, variable) | example.fact(conditions.KNOWN_ONES, variable)
        if example.fact(conditions.NEVER_NEGATIVE, variable):
            value &= type.mask >> 1
        column.append(0 if is_number and np.isnan(float_value(value, type)) else value)
    return column


def _fault_in_results(example: Example, rows: list[dict[Term, int]], results: list[int]) -> str:
    instance = example.instance
    setting, type = Setting.watching(example.setting), instance.type_of(instance.rule.pattern)
    if (tolerance := tolerance_of(instance.rule)) is not None:
        inputs = {each.op: _array([row[each] for row in rows], instance.type_of(each)) for each in rows[0]}
        return fault_in_samples(Samples(instance, setting, inputs, _array(results, type)), tolerance)
    premise = Premise.of(instance, setting, SymbolicAlgebra(), may_be_poison=False)
    unknowns, got = premise.values(), z3.Const("result", premise.pattern.bits.sort())
    allowed = is_allowed(premise, [Outcome(got)])
    for row, result in zip(rows, results, strict=True):
        values = [(unknowns[each], _literal(value, instance.type_of(each))) for each, value in row.items()]
        if z3.is_false(z3.simplify(z3.substitute(allowed, *values, (got, _literal(result, type))))):
            wanted = z3.simplify(z3.substitute(premise.evaluator.a.resize(premise.pattern.bits, type.bits), *values))
            return describe_case(instance, setting, dict(row), wanted.as_long(), result)
    return ""


def _array(values: list[int], type: Type) -> np.ndarray:
    return np.array(values, bool if type is I1 else f"u{type.store_size}")


def _literal(value: int, type: Type) -> z3.ExprRef:
    return z3.BoolVal(bool(value)) if type is I1 else z3.BitVecVal(value, type.bits)


class _Kernel:
    def __init__(self, example: Example) -> None:
        self.example = example
        self.rule = example.instance.rule
        self.variables = variables(self.rule.pattern)
        self.types = [example.instance.type_of(term) for term in (*self.variables, self.rule.pattern)]
        self.is_legal = example.stage > LOWER  # whether the pattern goes in after the legaliser
        self.block = Block("")
        self.fired = False

    def mark(self, cell: int) -> int:
        return sum(_MARK + _CELL_WORDS * cell + word << 32 * word for word in range(self.types[cell].words))

    def compile(self) -> bytes:
        options = self.example.options()
        remarks = options.remarks = []
        module = read_module(self._text().encode())
        output, function = start_module(module, options), module.functions["trial"]
        function.attributes = self.example.attributes()
        analyse(function)
        job = Job(module, function, options, Linkage(module, output.code_object_version))
        if not self.is_legal:
            self._graft(job)
        for ir_pass in IR_PASSES.values():
            ir_pass(job)
        if self.is_legal:
            self._graft(job)
        job.select()
        self.fired = any(remark.rule == self.rule.name and not remark.missed_because for remark in remarks)
        output.functions.append(job.output)
        for machine_pass in MACHINE_PASSES.values():
            machine_pass(job.output)
        return finish(output, options).object()

    def _text(self) -> str:
        """Work-item ids are all 0, but make a value divergent."""
        row, loads, stores = f"[{len(self.types)} x [{_CELL_WORDS} x i32]]", [], []
        for cell, type in enumerate(self.types):
            carrier = f"i{32 * type.words}"
            is_uniform = cell < len(self.variables) and self.example.is_uniform(self.variables[cell])
            index = "%group" if is_uniform else "%lane"
            loads += [
                f"%from{cell} = getelementptr {row}, ptr addrspace(4) %in, i32 {index}, i32 {cell}",
                f"%given{cell} = load {carrier}, ptr addrspace(4) %from{cell}, align 4",
                f"%marked{cell} = xor {carrier} %given{cell}, {self.mark(cell)}",
            ]
            stores += [
                f"%to{cell} = getelementptr {row}, ptr addrspace(1) %out, i32 %lane, i32 {cell}",
                f"store {carrier} %marked{cell}, ptr addrspace(1) %to{cell}, align 4",
            ]
        start = [
            "define amdgpu_kernel void @trial(ptr addrspace(4) %in, ptr addrspace(1) %out) {",
            "%group = call i32 @llvm.amdgcn.workgroup.id.x()",
            "%item = call i32 @llvm.amdgcn.workitem.id.x()",
            "%lane = add i32 %group, %item",
        ]
        return "\n".join([*start, *loads, *stores, "ret void", "}"])

    def _graft(self, job: Job) -> None:
        block = self.block = job.function.blocks[0]
        markers: list[list[Value]] = [[] for _ in self.types]
        for value in block.values:
            mark = value.args[1].imm % 2**32 - _MARK if value.op == ops.XOR else -1
            if 0 <= mark < _CELL_WORDS * len(self.types):
                markers[mark // _CELL_WORDS].append(value)
        place = block.values.index(markers[-1][0])
        block.values, rest = block.values[:place], block.values[place:]
        by_slot = {each.op: [marker.args[0] for marker in markers[n]] for n, each in enumerate(self.variables)}
        root = self.example.build(
            block, lambda each: self._joined(by_slot[each.op], self.example.instance.declared_type(each))
        )
        if self.example.stage != SELECT and (match := self.example.match(job.target, root)) is not None:
            root = Builder(job.target, self.example.stage, block).apply(match)
        for marker, part in zip(markers[-1], self._split(root, markers[-1][0].type), strict=True):
            marker.args[0] = self._make(ops.FREEZE, part.type, part)
        block.values += rest
        remove_dead_values(job.function)

    def _make(self, op: int, type: Type, *args: Value, imm: int = 0) -> Value:
        value = self.block.append(Value(op, type, list(args), imm))
        value.level = max(SCALAR, *(arg.level for arg in args))
        return value

    def _joined(self, parts: list[Value], type: Type) -> Value:
        """Frozen, so that no rule sees how it was made."""
        value, parts = parts[0], parts * (type.words // len(parts) if self.is_legal or type.count > 1 else 1)
        if len(parts) > 1:
            return self._make(ops.TUPLE, type, *parts)
        if type is I1:
            value = self._make(ops.NE, I1, value, constant(I32, 0))
        elif type.bits < value.type.bits:
            value = (
                self._make(ops.NARROW, type, value)
                if self.is_legal
                else self._make(ops.TRUNC, integer(type.bits), value)
            )
        return self._make(ops.FREEZE, type, value if value.type is type else self._make(ops.BITCAST, type, value))

    def _split(self, value: Value, carrier: Type) -> list[Value]:
        type = value.type
        if type is I1:
            frozen = self._make(ops.FREEZE, I1, value)
            return [self._make(ops.SELECT, I32, frozen, constant(I32, 1), constant(I32, 0))]
        if type.bits > carrier.bits:
            return [self._make(ops.WORD, I32, value, imm=word) for word in range(type.words // type.count)]
        if type.kind >= FLOAT:
            is_half = self.is_legal and type.bits == 16
            value = self._make(ops.WIDEN, I32, value) if is_half else self._make(ops.BITCAST, integer(type.bits), value)
        return [value if value.type is carrier else self._make(ops.ZEXT, carrier, value)]
