"""A compiler back end for AMD GPUs.

Names are imported when first used, so compiling never waits for numpy.
"""

from wavec.errors import CompileError, Error, InternalError, KernelFault, LaunchError, UsageError
from wavec.version import VERSION as __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wavec.api import compile
    from wavec.batch import compile_many
    from wavec.emulator.arguments import LocalMemory
    from wavec.emulator.launch import run
    from wavec.program import Kernel, Program
    from wavec.verify.check import check

_LAZY = {
    "compile": "wavec.api",
    "compile_many": "wavec.batch",
    "Kernel": "wavec.program",
    "Program": "wavec.program",
    "LocalMemory": "wavec.emulator.arguments",
    "run": "wavec.emulator.launch",
    "check": "wavec.verify.check",
}

__all__ = [
    "CompileError",
    "Error",
    "InternalError",
    "Kernel",
    "KernelFault",
    "LaunchError",
    "LocalMemory",
    "Program",
    "UsageError",
    "__version__",
    "check",
    "compile",
    "compile_many",
    "run",
]


def __getattr__(name: str) -> object:
    if name not in _LAZY:
        raise AttributeError(f"module 'wavec' has no attribute '{name}'")
    globals()[name] = getattr(__import__(_LAZY[name], fromlist=[name]), name)
    return globals()[name]
