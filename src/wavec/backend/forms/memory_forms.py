"""Which memory operations a chip has as one instruction, and when that instruction may be trusted."""

from wavec.ir import ops, types
from wavec.ir.types import BF16, F16, F32, FLOAT, VECTOR, Type
from wavec.ir.values import Value
from wavec.isa.chips import Chip
from wavec.native import Final

# The operation in an opcode's name, and the letter of its type.
_INTEGER_FORMS: Final = {
    "xchg": "swap_b", "cmpxchg": "cmpswap_b", "add": "add_u", "sub": "sub_u", "and": "and_b", "or": "or_b",
    "xor": "xor_b", "max": "max_i", "min": "min_i", "umax": "max_u", "umin": "min_u", "uinc_wrap": "inc_u",
    "udec_wrap": "dec_u", "usub_cond": "cond_sub_u", "usub_sat": "csub_u", "ordered_add": "ordered_add_b",
}  # fmt: skip
_FLOAT_FORMS: Final = {"fadd": "add_f", "fmax": "max_f", "fmin": "min_f"}
_LDS_SPELLINGS: Final = {"swap": "storexchg", "csub": "sub_clamp"}


def kind_of(atomic: Value) -> str:
    return "cmpxchg" if atomic.op == ops.CMPXCHG else ops.ATOMIC_KINDS[atomic.indices[0]]


def memory_prefix(chip: Chip, space: int, is_hsa: bool) -> str:
    """The family of instructions that reaches an address space other than private memory."""
    if space == types.LOCAL:
        return "ds_"
    if space == types.FLAT:
        return "flat_"
    if space >= types.BUFFER_POINTER or (chip.has_addr64 and not (is_hsa and chip.has_flat)):
        return "buffer_"
    return "global_" if chip.has_global else "flat_"


def takes_any_alignment(chip: Chip, space: int, is_hsa: bool) -> bool:
    """Only HSA promises to turn the unaligned mode on."""
    if space == types.LOCAL:
        return is_hsa and chip.unaligned_lds
    if space == types.PRIVATE:
        return is_hsa and chip.unaligned_scratch and chip.has_architected_flat_scratch
    return is_hsa and chip.unaligned_global and (space != types.FLAT or chip.unaligned_scratch)


def atomic_name(chip: Chip, prefix: str, kind: str, type: Type, returns: bool) -> str:
    """The opcode without its prefix, or nothing if the chip has none. It may return a result though none is wanted."""
    form = _form(kind, type)
    operation, _, suffix = form.rpartition("_")
    if prefix == "ds_":
        swapping = "cmpstore" if chip.find_opcode("ds_cmpstore_b32") is not None else "cmpst"
        operation = swapping if operation == "cmpswap" else _LDS_SPELLINGS.get(operation, operation)
        names = [f"{operation}_{suffix}", f"{operation}_rtn_{suffix}"]
    else:
        names = [f"atomic_{form}", f"atomic_{form}_rtn"]
    # Before gfx12 the clamping subtraction works only if it returns.
    for name in names[1:] if returns or (operation == "csub" and chip.generation < 12) else names:
        if form and chip.find_opcode(prefix + name) is not None:
            return name
    return ""


def _form(kind: str, type: Type) -> str:
    if kind in _INTEGER_FORMS:
        return f"{_INTEGER_FORMS[kind]}{type.bits}"
    if kind == "fadd" and type.kind == VECTOR and type.count == 2 and type.scalar in (F16, BF16):
        return "pk_add_f16" if type.scalar is F16 else "pk_add_bf16"
    return f"{_FLOAT_FORMS[kind]}{type.bits}" if kind in _FLOAT_FORMS and type.kind == FLOAT else ""


def is_trusted(chip: Chip, kind: str, type: Type, flags: int, system_scope: bool) -> bool:
    """Whether the instruction works wherever the global memory may lie. PCIe has only add, swap and compare-and-swap.

    IGNORE_DENORMALS in `flags` also stands for a function that flushes them.
    """
    if kind in ("add", "xchg", "cmpxchg"):
        return True
    keeps_denormals = chip.has_architected_flat_scratch
    if kind == "fadd" and type is F32 and not keeps_denormals and not flags & ops.IGNORE_DENORMALS:
        return False
    # These chips do the operation in their own cache for remote memory too, which is enough within one device.
    caches_remote_memory = chip.generation >= 12 or (chip.has_mfma and chip.has_architected_flat_scratch)
    if flags & ops.NO_FINE_GRAINED or (caches_remote_memory and not system_scope):
        return True
    return flags & ops.NO_REMOTE != 0 and (caches_remote_memory or kind in _INTEGER_FORMS)
