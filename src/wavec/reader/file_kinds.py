"""Names input that is not LLVM IR text for an AMD GPU."""

from __future__ import annotations

from typing import Final

from wavec.errors import CompileError

_MAGIC: Final = (
    (b"\x7fELF", "an ELF object"),
    (b"BC\xc0\xde", "LLVM bitcode"),
    (b"\xde\xc0\x17\x0b", "LLVM bitcode"),
    (b"__CLANG_OFFLOAD_BUNDLE__", "an offload bundle"),
    (b"!<arch>", "an archive"),
    (b"\x03\x02\x23\x07", "SPIR-V"),
    (b"\x1f\x8b", "compressed with gzip"),
    (b"\xff\xfe", "UTF-16 text"),
    (b"\xfe\xff", "UTF-16 text"),
)
_OPENINGS: Final = (
    (("#include", "#define", "#pragma", "#if", "//", "/*", "__kernel", "kernel ", "__global__", "extern ", "typedef ",
      "template", "static ", "void ", "int ", "float ", "struct "), "C, C++ or OpenCL source"),
    ((".text", ".amdgcn_", ".section", ".globl", ".file", "s_", "v_"), "assembly"),
    (("module ", "module{", "#loc", "func.func", "tt.func"), "MLIR"),
    (("import ", "from ", "def ", "#!"), "a script"),
)  # fmt: skip


def refuse_other_kind(source: bytes, first_token: int) -> None:
    """Called once the first token has turned out to begin no IR."""
    opening = source[first_token : first_token + 40].decode("latin-1")
    kinds = [kind for magic, kind in _MAGIC if source.startswith(magic)]
    kinds += [kind for openings, kind in _OPENINGS if opening.startswith(openings)]
    if kinds:
        raise CompileError(f"this file is {kinds[0]}, not LLVM IR in UTF-8 text", first_token)


def check_triple(triple: str, position: int) -> None:
    if not triple.startswith(("amdgcn", "amdgpu", "unknown")) and triple:  # llvmlite's default is unknown-unknown-...
        raise CompileError(f"this IR is for the target {triple!a}, not for amdgcn", position)
