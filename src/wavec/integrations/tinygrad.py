"""wavec as tinygrad's compiler for AMD GPUs."""

from functools import cache
from typing import Any

from tinygrad.device import Compiled, CompileError, Compiler
from tinygrad.renderer.llvmir import AMDLLVMRenderer
from tinygrad.runtime.support import compiler_llvm

import wavec
from wavec.assembler.listing import disassemble


class WavecCompiler(Compiler):
    def __init__(self, arch: str) -> None:
        super().__init__(cachekey=None)  # tinygrad's disk cache would outlive an upgrade of wavec
        self.arch = arch

    def compile(self, src: str) -> bytes:
        try:
            return wavec.compile(src, self.arch, features="+cumode", file_name="<tinygrad>").object()
        except wavec.Error as error:
            raise CompileError(str(error)) from error

    def disassemble(self, lib: bytes) -> None:
        print(disassemble(lib))


@cache
def install() -> None:
    """From now on tinygrad renders LLVM IR for AMD GPUs, unless DEV names another renderer, and wavec compiles it."""
    select_renderer = Compiled._select_renderer

    def select_ours_first(device: Any) -> Any:
        if device.device.partition(":")[0] == "AMD":
            device.renderers = sorted(device.renderers, key=lambda renderer: renderer is not AMDLLVMRenderer)
        return select_renderer(device)

    Compiled._select_renderer = select_ours_first
    compiler_llvm.AMDLLVMCompiler = WavecCompiler
    AMDLLVMRenderer.__reduce__ = lambda renderer: (_renderer_in_worker, (renderer.target,))


def _renderer_in_worker(target: Any) -> Any:
    """Workers are spawned without the main module, so they learn of wavec when they unpickle a renderer."""
    install()
    return AMDLLVMRenderer(target)
