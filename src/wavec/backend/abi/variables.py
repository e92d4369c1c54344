"""Global variables as bytes and relocations."""

from wavec.errors import CompileError
from wavec.ir import ops, types
from wavec.ir.module import Module, Variable
from wavec.ir.offsets import signed
from wavec.ir.types import VECTOR
from wavec.ir.values import Value
from wavec.mir.function import MAX_DATA_BYTES, Datum, SymbolAlias
from wavec.native import Final, NoReturn, final

IN_MEMORY: Final = (types.FLAT, types.GLOBAL, types.CONSTANT, types.CONSTANT_32BIT)  # the spaces that a loader fills
_SEGMENTS: Final = (types.REGION, types.LOCAL, types.PRIVATE)  # their null pointer is -1
_DISCARDABLE: Final = ("internal", "private", "available_externally")


def module_data(module: Module, referenced: set[str]) -> list[Datum]:
    """The variables that the code names or that others can see, and those that they point to."""
    variables = module.variables
    work = [name for name, each in variables.items() if name in referenced or each.linkage not in _DISCARDABLE]
    work += [(each.args[0] if each.args else each).text for each in module.retained]  # a symbol, or a cast of one
    data: dict[str, Datum] = {}
    while work:
        variable = variables.get(work.pop())
        if variable is None or variable.name in data or variable.space not in IN_MEMORY:
            continue
        if variable.initialiser is not None and variable.section != "llvm.metadata":
            datum = data[variable.name] = _Image(variable).datum(variable.initialiser)
            work += [name for _, name, _ in datum.pointers]
    return [data[name] for name in variables if name in data]


def module_aliases(module: Module) -> list[SymbolAlias]:
    aliases: list[SymbolAlias] = []
    for alias in module.aliases:
        place, offset = alias.target, 0
        while place.op == ops.PTRADD and place.args[1].op == ops.CONST:
            place, offset = place.args[0], offset + signed(place.args[1]) * place.imm
        if place.op != ops.SYMBOL or place.type.space not in IN_MEMORY:
            raise CompileError("an alias must name a place in a function or in global memory", alias.position)
        aliases.append(SymbolAlias(alias.name, place.text, offset, alias.linkage, alias.visibility))
    return aliases


@final
class _Image:
    def __init__(self, variable: Variable) -> None:
        self.variable = variable
        self.content = bytearray()
        self.pointers: list[tuple[int, str, int]] = []

    def datum(self, initialiser: Value) -> Datum:
        work = [(initialiser, 0)]
        while work:
            value, offset = work.pop()
            type = value.type
            if value.op == ops.BYTES:
                self._put(offset, value.text.encode("latin-1"))
            elif value.op == ops.AGGREGATE and (type.kind != VECTOR or type.scalar.bits == 8 * type.scalar.size):
                work += [(value.args[n], offset + type.offset_of(n)) for n in range(type.count - 1, -1, -1)]
            elif value.op != ops.ZERO and value.op != ops.UNDEF:
                self._put_scalar(offset, value)
        variable = self.variable
        datum = Datum(variable.name, variable.type.size, variable.align)
        datum.linkage, datum.visibility, datum.constant = variable.linkage, variable.visibility, variable.constant
        datum.section, datum.position = variable.section, variable.position
        datum.content, datum.pointers = bytes(self.content), self.pointers
        return datum

    def _put(self, offset: int, content: bytes) -> None:
        """Offsets only grow."""
        if offset > MAX_DATA_BYTES:
            self._refuse(f"values beyond its first {MAX_DATA_BYTES >> 20} MiB")
        self.content += bytes(offset - len(self.content)) + content

    def _put_scalar(self, offset: int, value: Value) -> None:
        name, number = self._evaluate(value)
        if name and value.type.bits != 64:
            self._refuse("an address that is not 64 bits wide")
        if name:
            self.pointers.append((offset, name, number))
        else:
            self._put(offset, (number & (1 << value.type.bits) - 1).to_bytes(value.type.store_size, "little"))

    def _evaluate(self, value: Value) -> tuple[str, int]:
        """A symbol, or "", and a number to add to it."""
        op = value.op
        if op <= ops.ZERO:
            return "", value.imm
        if op == ops.SYMBOL and value.type.space in IN_MEMORY:
            return value.text, 0
        parts = [self._evaluate(arg) for arg in value.args]
        names = [name for name, _ in parts if name]
        if op == ops.AGGREGATE and not names:
            return "", sum([number << index * value.type.scalar.bits for index, (_, number) in enumerate(parts)])
        if op == ops.PTRADD and value.args[1].op == ops.CONST:
            return parts[0][0], parts[0][1] + signed(value.args[1]) * value.imm
        if op == ops.ADD and len(names) < 2:
            return "".join(names), parts[0][1] + parts[1][1]
        if op == ops.SUB and not parts[1][0]:
            return parts[0][0], parts[0][1] - parts[1][1]
        if op == ops.ADDRSPACECAST and value.type.space in _SEGMENTS and parts[0] == ("", 0):
            return "", value.type.mask
        if op in (ops.TRUNC, ops.PTRTOINT, ops.INTTOPTR, ops.BITCAST, ops.ADDRSPACECAST):
            if value.type.bits == value.args[0].type.bits:
                return parts[0]
            if not names and op != ops.ADDRSPACECAST:
                return "", parts[0][1] & value.args[0].type.mask & value.type.mask
        return self._refuse(f"the address of @{value.text}" if op == ops.SYMBOL else f"this {ops.NAMES[op]}")

    def _refuse(self, what: str) -> NoReturn:
        raise CompileError(f"the initialiser of @{self.variable.name} cannot hold {what}", self.variable.position)
