"""LLVM IR text to `wavec.ir`."""

from wavec.reader.top_level import read_module

__all__ = ["read_module"]
