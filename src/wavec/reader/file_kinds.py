"""Names input that is not of the kind that was asked for."""

from __future__ import annotations

from wavec.errors import CompileError
from wavec.native import Final

IR: Final = "LLVM IR"
ASSEMBLY: Final = "assembly"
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
    ((".text", ".amdgcn_", ".section", ".globl", ".file", "s_", "v_"), ASSEMBLY),
    (("define ", "declare ", "target ", "source_filename"), IR),
    (("module ", "module{", "#loc", "func.func", "tt.func"), "MLIR"),
    (("import ", "from ", "def ", "#!"), "a script"),
)  # fmt: skip


def refuse_other_kind(source: bytes, first_token: int, wanted: str = IR) -> None:
    """Called once the file has turned out not to be valid."""
    opening = source[first_token : first_token + 40].decode("latin-1")
    kinds = [kind for magic, kind in _MAGIC if source.startswith(magic)]
    kinds += [kind for openings, kind in _OPENINGS if opening.startswith(openings)]
    if kinds and kinds[0] != wanted:
        raise CompileError(f"this file is {kinds[0]}, not {wanted} in UTF-8 text", first_token)


def check_triple(triple: str, position: int) -> None:
    if not triple.startswith(("amdgcn", "amdgpu", "unknown")) and triple:  # llvmlite's default is unknown-unknown-...
        raise CompileError(f"this IR is for the target {triple!a}, not for amdgcn", position)
