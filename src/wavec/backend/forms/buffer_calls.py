"""The names and argument lists of the buffer intrinsics."""

from wavec.ir.values import Value
from wavec.native import Final, final

BUFFER_FAMILIES: Final = ("amdgcn.raw.", "amdgcn.struct.")
_ATOMIC_KINDS: Final = {
    "swap": "xchg", "cmpswap": "cmpxchg", "smin": "min", "smax": "max", "inc": "uinc_wrap", "dec": "udec_wrap",
    "cond.sub.u32": "usub_cond", "sub.clamp.u32": "usub_sat",
}  # fmt: skip


@final
class BufferCall:
    """The numbers are places among the arguments. Data comes before the resource, and the cache policy last."""

    def __init__(self, call: Value) -> None:
        family, _, rest = call.text.removeprefix("amdgcn.").partition(".")
        self.operation = operation = rest.removeprefix("ptr.")  # such as "buffer.load.format"
        kind = operation.partition("buffer.atomic.")[2]
        self.atomic_kind = _ATOMIC_KINDS.get(kind, kind)  # as atomicrmw names it
        self.resource = 2 if kind == "cmpswap" else 1 if kind or "store" in operation else 0
        following = self.resource + (3 if operation.endswith(".lds") else 1)
        self.index = following if family == "struct" else -1
        self.offset = following + 1 if family == "struct" else following
        self.scalar_offset = self.offset + 1
