"""The names, signatures and effects of intrinsics, from intrinsics.txt."""

import os

from wavec.ir import ops, types
from wavec.ir.types import Type
from wavec.ir.values import Value
from wavec.native import Final, final
from wavec.reader.overloads import KINDS, first_misfit

_EFFECTS: Final = {"-": 0, "r": ops.READS, "w": ops.WRITES, "c": ops.CONVERGENT}
_SHORT_FLOATS: Final = {"half": "f16", "bfloat": "bf16", "float": "f32", "double": "f64"}


@final
class Intrinsic:
    def __init__(self, name: str, row: str) -> None:
        effects, results, params = row.split(" ")
        self.name = name
        self.flags = sum([_EFFECTS[letter] for letter in effects])
        self.results = [] if results == "void" else results.split(",")
        self.params = [] if params == "void" else params.replace("!", "").split(",")
        self.immediates = [index for index, param in enumerate(params.split(",")) if param.endswith("!")]
        self.kinds = KINDS.get(name.removeprefix("experimental.constrained."), "")
        self.variadic = "..." in self.params
        if self.variadic:
            self.params.pop()

    def fault(self, result: Type, args: list[Value]) -> str:
        """What is wrong with a call, or nothing."""
        if len(args) != len(self.params) and not (self.variadic and len(args) > len(self.params)):
            return f"llvm.{self.name} takes {len(self.params)} arguments, not {len(args)}"
        bound: dict[str, Type] = {}
        results = result.members if len(self.results) > 1 else [] if result is types.VOID else [result]
        if len(results) != len(self.results) or _first_mismatch(self.results, results, bound) >= 0:
            return f"llvm.{self.name} does not return {result.name}"
        given = [arg.type for arg in args]
        index = _first_mismatch(self.params, given, bound)
        misfit = first_misfit(self.kinds, results + given) if self.kinds and index < 0 else -1
        if 0 <= misfit < len(results):
            return f"llvm.{self.name} does not return {result.name} for these arguments"
        index = max(index, misfit - len(results))
        if index >= 0:
            return f"argument {index + 1} of llvm.{self.name} cannot have type {args[index].type.name}"
        for index in self.immediates:
            if args[index].op != ops.CONST:
                return f"argument {index + 1} of llvm.{self.name} must be a constant"
        return ""


def _first_mismatch(patterns: list[str], actual: list[Type], bound: dict[str, Type]) -> int:
    for index in range(len(patterns)):
        pattern, type = patterns[index], actual[index]
        if len(pattern) > 1:
            if pattern != short_name(type):
                return index
        elif type.size == 0 or (pattern != "*" and bound.setdefault(pattern, type) is not type):
            return index
    return -1


def short_name(type: Type) -> str:
    """The type as the table writes it: i32, f16, p1, v4f32."""
    if type.kind == types.VECTOR:
        return f"v{type.count}{short_name(type.scalar)}"
    if type.kind == types.POINTER:
        return f"p{type.space}"
    return _SHORT_FLOATS[type.name] if type.kind == types.FLOAT else type.name


_rows: Final[dict[str, str]] = {}
_found: Final[dict[str, Intrinsic]] = {}


def _load_rows() -> None:
    with open(os.path.join(os.path.dirname(__file__), "intrinsics.txt"), encoding="ascii") as file:
        lines = [line.partition(" ") for line in file.read().splitlines() if not line.startswith("#")]
    _rows.update({name: row for name, _, row in lines})


def find_intrinsic(symbol: str) -> Intrinsic | None:
    intrinsic = _found.get(symbol)
    if intrinsic is not None:
        return intrinsic
    if not _rows:
        _load_rows()
    # LLVM, too, takes the longest name that it knows, whatever follows it.
    name = symbol.removeprefix("llvm.")[:200]
    while name and name not in _rows:
        name = name.rpartition(".")[0]
    return _found.setdefault(symbol, Intrinsic(name, _rows[name])) if name else None
