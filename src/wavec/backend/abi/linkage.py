"""What the functions of a module have to agree on."""

from wavec.backend.abi.lds_layout import LdsLayout
from wavec.ir.module import Module
from wavec.mir.interface import Interface
from wavec.native import final


@final
class Linkage:
    def __init__(self, module: Module, code_object_version: int) -> None:
        self.code_object_version = code_object_version
        self.lds = LdsLayout(module)
        self.referenced: set[str] = set()  # the symbols whose addresses the code takes
        # Of the functions that are compiled and that no other definition can replace. Callees are compiled first, so
        # that a caller passes on only the inputs that they read.
        self.interfaces: dict[str, Interface] = {}
