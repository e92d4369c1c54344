"""Gives each LDS variable its offset.

A variable that called functions name has one offset for all kernels, so that those functions need no table. Two such
variables share their bytes if no kernel reaches both. A kernel's own variables fill the room that is left.
"""

from wavec.errors import CompileError
from wavec.ir import ops, types
from wavec.ir.module import Function, Module, Variable
from wavec.ir.types import align_up
from wavec.native import final
from wavec.target import SHADER_CONVENTIONS, numbers_in


@final
class _Uses:
    """What one function names."""

    def __init__(self, module: Module, function: Function, pointed_to: dict[str, None]) -> None:
        self.variables: dict[Variable, None] = {}
        self.callees: dict[str, None] = {}
        self.calls_pointer = False
        work = [value for block in function.blocks for value in block.phis + block.values]
        while work:
            value = work.pop()
            args = value.args
            if value.op == ops.CALL and args[0].op == ops.SYMBOL:
                self.callees[args[0].text], args = None, args[1:]
            elif value.op == ops.CALL:
                self.calls_pointer = True
            for arg in args:
                if arg.op == ops.SYMBOL and arg.text in module.functions:
                    pointed_to[arg.text] = None
                elif arg.op == ops.SYMBOL and arg.type.space == types.LOCAL:
                    self.variables[module.variables[arg.text]] = None
                elif arg.block is None and arg.args:
                    work.append(arg)


@final
class _Segment:
    """The LDS of one kernel or shader."""

    def __init__(self, function: Function, reached: dict[Variable, None]) -> None:
        self.reached = reached
        self.offsets: dict[str, int] = {}
        self.size = [*numbers_in(function, "amdgpu-lds-size"), 0][0]  # an earlier tool has laid out so much
        self.taken = [(0, self.size)]

    def place(self, variable: Variable, offset: int) -> None:
        self.offsets[variable.name] = offset
        self.taken.append((offset, offset + variable.type.size))
        self.size = max(self.size, offset + variable.type.size)


@final
class LdsLayout:
    def __init__(self, module: Module) -> None:
        self._common: dict[str, int] = {}
        self._segments: dict[str, _Segment] = {}
        has_variables = any(variable.space == types.LOCAL for variable in module.variables.values())
        self.is_in_use = has_variables or any(_takes_lds_pointer(function) for function in module.functions.values())
        if has_variables:
            self._lay_out(module)

    def offset(self, function: Function, name: str) -> int:
        """A variable that no kernel here reaches has none, and whatever names it cannot run."""
        segment = self._segments.get(function.name)
        return self._common.get(name, 0) if segment is None else segment.offsets[name]

    def size(self, function: Function) -> int:
        segment = self._segments.get(function.name)
        return [*numbers_in(function, "amdgpu-lds-size"), 0][0] if segment is None else segment.size

    def has_dynamic_part(self, function: Function) -> bool:
        segment = self._segments.get(function.name)
        return segment is not None and any(variable.type.size == 0 for variable in segment.reached)

    def _lay_out(self, module: Module) -> None:
        defined = [function for function in module.functions.values() if function.blocks]
        pointed_to = {function.name: None for function in defined if function.linkage not in ("internal", "private")}
        _add_initialisers(module, pointed_to)
        uses = {function.name: _Uses(module, function, pointed_to) for function in defined}
        entries = [each for each in defined if each.is_kernel or each.convention in SHADER_CONVENTIONS]
        callables = uses.copy()
        for entry in entries:
            del callables[entry.name]
        for entry in entries:
            self._segments[entry.name] = _Segment(entry, _reached(uses[entry.name], callables, pointed_to))
        common = {variable: None for each in callables.values() for variable in each.variables}
        segments = list(self._segments.values())
        for variable in _widest_first(common):
            self._common[variable.name] = _place(variable, [each for each in segments if variable in each.reached])
        for segment in segments:
            for variable in _widest_first(segment.reached):
                if variable not in common:
                    _place(variable, [segment])
        self._place_dynamic_parts(segments, common)

    def _place_dynamic_parts(self, segments: list[_Segment], common: dict[Variable, None]) -> None:
        """Variables of no size start where the static part ends; those in called functions, where the longest does."""
        dynamic = {segment: [each for each in segment.reached if not each.type.size] for segment in segments}
        sharing = [segment for segment in segments if any(each in common for each in dynamic[segment])]
        for group in [sharing, *[[segment] for segment in segments if segment not in sharing]]:
            align = max([each.align for segment in group for each in dynamic[segment]], default=1)
            start = align_up(max([segment.size for segment in group], default=0), align)
            for segment in group:
                for variable in dynamic[segment]:
                    segment.place(variable, start)
                    if variable in common:
                        self._common[variable.name] = start


def _takes_lds_pointer(function: Function) -> bool:
    return any(argument.type.space == types.LOCAL for argument in function.arguments)


def _add_initialisers(module: Module, pointed_to: dict[str, None]) -> None:
    work = module.constants_outside_code()
    while work:
        value = work.pop()
        work += value.args
        if value.op == ops.SYMBOL:
            pointed_to[value.text] = None


def _reached(root: _Uses, callables: dict[str, _Uses], pointed_to: dict[str, None]) -> dict[Variable, None]:
    variables: dict[Variable, None] = {}
    work, seen = [root], {root}
    while work:
        uses = work.pop()
        variables.update(uses.variables)
        for name in [*uses.callees, *pointed_to] if uses.calls_pointer else list(uses.callees):
            if name in callables and callables[name] not in seen:
                seen.add(callables[name])
                work.append(callables[name])
    return variables


def _widest_first(variables: dict[Variable, None]) -> list[Variable]:
    return sorted([each for each in variables if each.type.size], key=lambda each: (-each.align, each.position))


def _place(variable: Variable, segments: list[_Segment]) -> int:
    """At the first offset that is free in all of the segments."""
    if variable.initialiser is not None and variable.initialiser.op != ops.UNDEF:
        raise CompileError(f"@{variable.name} is in LDS, which cannot have an initialiser", variable.position)
    offset = 0
    for start, end in sorted([span for segment in segments for span in segment.taken]):
        if start < offset + variable.type.size:
            offset = max(offset, align_up(end, variable.align))
    for segment in segments:
        segment.place(variable, offset)
    return offset
