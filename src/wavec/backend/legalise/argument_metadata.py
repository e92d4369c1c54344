"""What a kernel's metadata says of its arguments, the hidden ones included."""

from wavec.backend.legalise.inputs import HIDDEN_APERTURES, HIDDEN_QUEUE, hidden_offset
from wavec.backend.legalise.lowering import Lowering
from wavec.ir import types
from wavec.ir.module import Function
from wavec.ir.types import POINTER, Type
from wavec.mir.interface import KernelArgument
from wavec.native import Final
from wavec.target import numbers_in

_SPACES: Final = ("generic", "global", "region", "local", "constant", "private")
_OPAQUE_KINDS: Final = {"sampler_t": "sampler", "queue_t": "queue"}
# A name, an offset and a size.
_GRID: Final = (
    ("block_count_x", 0, 4), ("block_count_y", 4, 4), ("block_count_z", 8, 4),
    ("group_size_x", 12, 2), ("group_size_y", 14, 2), ("group_size_z", 16, 2),
    ("remainder_x", 18, 2), ("remainder_y", 20, 2), ("remainder_z", 22, 2),
    ("global_offset_x", 40, 8), ("global_offset_y", 48, 8), ("global_offset_z", 56, 8), ("grid_dims", 64, 2),
)  # fmt: skip
# Pointers to the runtime's services: a name, the attribute that declines it, and its offsets from and before version 5.
_SERVICES: Final = (
    ("hostcall_buffer", "amdgpu-no-hostcall-ptr", 80, 24),
    ("multigrid_sync_arg", "amdgpu-no-multigrid-sync-arg", 88, 48),
    ("heap_v1", "amdgpu-no-heap-ptr", 96, -1),
    ("default_queue", "amdgpu-no-default-queue", 104, 32),
    ("completion_action", "amdgpu-no-completion-action", 112, 40),
)


def describe_argument(function: Function, index: int, offset: int, type: Type) -> KernelArgument:
    attributes, name = function.params[index], _stated(function, "name", index) or function.arguments[index].name
    qualifiers = _stated(function, "type_qual", index).split()
    kind = "pipe" if "pipe" in qualifiers else _kind(_stated(function, "base_type", index), type)
    argument = KernelArgument("" if name.isdecimal() else name, offset, type.size, kind)
    details = argument.details
    if _stated(function, "type", index):
        details["type_name"] = _stated(function, "type", index)
    if kind in ("global_buffer", "dynamic_shared_pointer") and type.space < len(_SPACES):
        details["address_space"] = _SPACES[type.space]
    if type.space == types.LOCAL:
        details["pointee_align"] = int(attributes.get("align", "1"))
    if _stated(function, "access_qual", index) in ("read_only", "write_only", "read_write"):
        details["access"] = _stated(function, "access_qual", index)
    if attributes.has("noalias") and (attributes.has("readonly") or attributes.has("readnone")):
        details["actual_access"] = "read_only"
    elif attributes.has("noalias") and attributes.has("writeonly"):
        details["actual_access"] = "write_only"
    for qualifier in qualifiers:
        if qualifier in ("const", "restrict", "volatile", "pipe"):
            details["is_" + qualifier] = True
    return argument


def _stated(function: Function, what: str, index: int) -> str:
    """By OpenCL's metadata."""
    items = function.metadata.get("kernel_arg_" + what)
    return items[index] if items is not None and index < len(items) else ""


def _kind(base_type: str, type: Type) -> str:
    if base_type.startswith(("image1d", "image2d", "image3d")) and base_type.endswith("_t"):
        return "image"
    if base_type in _OPAQUE_KINDS:
        return _OPAQUE_KINDS[base_type]
    if type.kind != POINTER or type.space == types.BUFFER_POINTER:
        return "by_value"
    return "dynamic_shared_pointer" if type.space == types.LOCAL else "global_buffer"


def add_hidden_arguments(b: Lowering) -> None:
    start, interface, is_old = hidden_offset(b), b.interface, b.linkage.code_object_version < 5
    usual_size = 56 if is_old else 256
    size = 16 if b.system == "mesa3d" else [*numbers_in(b.function, "amdgpu-implicitarg-num-bytes"), usual_size][0]
    for name, offset, width in sorted(_old_hidden(b) if is_old else _hidden(b), key=lambda each: each[1]):
        if offset + width <= size:
            interface.arguments.append(KernelArgument("", start + offset, width, "hidden_" + name))
    interface.kernarg_size = start + size
    interface.kernarg_align = max(interface.kernarg_align, 8 if b.is_hsa else 4)


def _hidden(b: Lowering) -> list[tuple[str, int, int]]:
    function = b.function
    hidden = [*_GRID, *[(name, at, 8) for name, refusal, at, _ in _SERVICES if not function.attributes.has(refusal)]]
    if b.module.printf_formats:
        hidden.append(("printf_buffer", 72, 8))
    takes_lds = any(argument.kind == "dynamic_shared_pointer" for argument in b.interface.arguments)
    if takes_lds or b.linkage.lds.has_dynamic_part(function):
        hidden.append(("dynamic_lds_size", 120, 4))
    if not b.chip.has_aperture_registers:
        hidden.append(("private_base", HIDDEN_APERTURES[types.PRIVATE], 4))
        hidden.append(("shared_base", HIDDEN_APERTURES[types.LOCAL], 4))
    if not function.attributes.has("amdgpu-no-queue-ptr"):
        hidden.append(("queue_ptr", HIDDEN_QUEUE, 8))
    return hidden


def _old_hidden(b: Lowering) -> list[tuple[str, int, int]]:
    names = {0: "global_offset_x", 8: "global_offset_y", 16: "global_offset_z"}
    for name, refusal, _, offset in _SERVICES:
        if offset >= 0:
            names[offset] = "none" if b.function.attributes.has(refusal) else name
    if b.module.printf_formats:
        names[24] = "printf_buffer"
    return [(name, offset, 8) for offset, name in names.items()]
