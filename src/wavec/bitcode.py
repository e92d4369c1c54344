"""Bitcode and libraries, turned into one module of IR text by llvmlite. Nothing else in wavec uses LLVM."""

from wavec.errors import Error, UsageError
from wavec.quoting import with_line_feeds

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

_BITCODE_MAGICS = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")


def as_text(source: bytes, libraries: Sequence[bytes], file_name: str) -> tuple[bytes, str]:
    """The text to compile, and what messages should call it."""
    if not libraries and not source.startswith(_BITCODE_MAGICS):
        return with_line_feeds(source), file_name
    return _link(source, libraries), f"{file_name} (as llvmlite prints it)"


def _link(source: bytes, libraries: Sequence[bytes]) -> bytes:
    """What a library adds becomes internal, so that what is left unused after inlining is dropped."""
    try:
        from llvmlite import binding
    except ImportError:
        raise UsageError("bitcode and libraries need llvmlite: pip install 'wavec[bitcode]'") from None
    context = binding.create_context()

    def parse(raw: bytes) -> Any:
        if raw.startswith(_BITCODE_MAGICS):
            return binding.parse_bitcode(raw, context)
        return binding.parse_assembly(raw.decode("utf-8-sig", "replace"), context)

    try:
        module = parse(source)
        own = {value.name for value in _definitions(module)}
        for library in libraries:
            module.link_in(parse(library))
    except RuntimeError as error:
        raise Error(f"llvmlite cannot read or link the input: {' '.join(str(error).split())}") from None
    for value in _definitions(module):
        if value.name not in own and not value.name.startswith("llvm."):
            value.linkage = "internal"
    return str(module).encode()


def _definitions(module: Any) -> list[Any]:
    return [value for value in (*module.functions, *module.global_variables) if not value.is_declaration]
