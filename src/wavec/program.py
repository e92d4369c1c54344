"""The result of a compilation."""

from wavec.collector import pause_collector, resume_collector
from wavec.emit.descriptor import allocated_sgprs
from wavec.emit.layout import Layout, Routine
from wavec.emit.object import write_object
from wavec.mir.function import CALLABLE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


class _Record:
    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)


class Argument(_Record):
    """`kind` is the metadata's value kind, such as global_buffer, by_value or hidden_block_count_x."""

    def __init__(self, name: str, offset: int, size: int, kind: str) -> None:
        self.name = name
        self.offset = offset
        self.size = size
        self.kind = kind


class Kernel(_Record):
    """What a kernel or shader needs, together with all that it calls."""

    def __init__(self, routine: Routine) -> None:
        function, resources = routine.function, routine.resources
        self.name = function.name
        self.arguments = [Argument(a.name, a.offset, a.size, a.kind) for a in function.interface.arguments]
        self.sgprs = allocated_sgprs(resources.scalar_registers(), function.chip)
        self.vgprs = resources.vgprs
        self.agprs = resources.agprs
        self.spilled_sgprs = function.spilled_sgprs
        self.spilled_vgprs = function.spilled_vgprs
        self.lds = function.interface.lds_size  # bytes for each workgroup
        self.scratch = resources.scratch  # bytes for each work-item
        self.dynamic_stack = resources.dynamic_stack
        self.occupancy = resources.occupancy()  # waves on one SIMD
        self.limited_by = resources.occupancy_limiter()
        self.wave_size = function.chip.wave_size
        self.max_workgroup_size = function.interface.max_workgroup_size
        self.instructions = sum(len(block.instructions) for block in function.blocks)
        self.code_size = len(routine.code.content)


class Program:
    """Each form of the output is made when it is first asked for. A pickled program holds them all."""

    def __init__(self, layout: Layout) -> None:
        self.mcpu = layout.module.chip.target_id
        self._layout = layout
        self._assembly: str | None = None
        self._object: bytes | None = None
        self._kernels: list[Kernel] | None = None

    def assembly(self) -> str:
        """Text that llvm-mc and `wavec as` assemble."""
        if self._assembly is None:
            from wavec.emit.assembly import write_assembly

            self._assembly = self._written_by(write_assembly)
        return self._assembly

    def object(self) -> bytes:
        """A relocatable ELF object."""
        if self._object is None:
            self._object = self._written_by(write_object)
        return self._object

    def code_object(self) -> bytes:
        """A linked code object, which an HSA runtime loads."""
        from wavec.emit.elf_reader import read_elf
        from wavec.emit.linker import link

        return link(read_elf(self.object()))

    @property
    def kernels(self) -> list[Kernel]:
        if self._kernels is None:
            self._kernels = [Kernel(routine) for routine in self._layout.routines if routine.function.kind != CALLABLE]
        return self._kernels

    def _written_by[Form](self, write: Callable[[Layout], Form]) -> Form:
        paused = pause_collector()
        try:
            return write(self._layout)
        finally:
            resume_collector(paused)

    def __getstate__(self) -> dict[str, str | bytes | list[Kernel]]:
        return {"mcpu": self.mcpu, "_assembly": self.assembly(), "_object": self.object(), "_kernels": self.kernels}

    def __repr__(self) -> str:
        return f"<wavec.Program for {self.mcpu}: {', '.join(kernel.name for kernel in self.kernels)}>"
