"""How LLVM IR spells our operations, flags and attributes. The reader and the printer share these tables."""

from wavec.ir import ops
from wavec.native import Final

FLAGS: Final = {
    "inbounds": ops.INBOUNDS | ops.NSW, "nuw": ops.NUW, "nsw": ops.NSW, "nusw": ops.NSW, "exact": ops.EXACT,
    "disjoint": ops.DISJOINT, "nneg": ops.NNEG, "samesign": 0, "fast": ops.FAST, "nnan": ops.NNAN, "ninf": ops.NINF,
    "nsz": ops.NSZ, "arcp": ops.ARCP, "contract": ops.CONTRACT, "afn": ops.AFN, "reassoc": ops.REASSOC,
}  # fmt: skip

# Attachments whose mere presence is a flag.
METADATA_FLAGS: Final = {
    "invariant.load": ops.INVARIANT,
    "amdgpu.noclobber": ops.NOCLOBBER,
    "amdgpu.no.fine.grained.memory": ops.NO_FINE_GRAINED,
    "amdgpu.no.remote.memory": ops.NO_REMOTE,
    "amdgpu.ignore.denormal.mode": ops.IGNORE_DENORMALS,
    "nontemporal": ops.NONTEMPORAL,
}

ORDERINGS: Final = {
    "monotonic": ops.MONOTONIC,
    "unordered": ops.MONOTONIC,
    "acquire": ops.MONOTONIC | ops.ACQUIRE,
    "release": ops.MONOTONIC | ops.RELEASE,
    "acq_rel": ops.MONOTONIC | ops.ACQUIRE | ops.RELEASE,
    "seq_cst": ops.MONOTONIC | ops.ACQUIRE | ops.RELEASE | ops.SEQ_CST,
}

# The intrinsics that are operations here. Where several give one operation, the first is printed.
INTRINSIC_OPS: Final = {
    "umin": ops.UMIN, "umax": ops.UMAX, "smin": ops.SMIN, "smax": ops.SMAX, "abs": ops.ABS, "fshl": ops.FSHL,
    "fshr": ops.FSHR, "ctpop": ops.CTPOP, "ctlz": ops.CTLZ, "cttz": ops.CTTZ, "bswap": ops.BSWAP,
    "bitreverse": ops.BITREVERSE, "uadd.sat": ops.UADDSAT, "usub.sat": ops.USUBSAT, "sadd.sat": ops.SADDSAT,
    "ssub.sat": ops.SSUBSAT, "is.fpclass": ops.FCLASS, "fabs": ops.FABS, "fma": ops.FMA, "fmuladd": ops.FMULADD,
    "sqrt": ops.SQRT, "minnum": ops.MINNUM, "maxnum": ops.MAXNUM, "minimum": ops.MINIMUM, "maximum": ops.MAXIMUM,
    "minimumnum": ops.MINIMUMNUM, "maximumnum": ops.MAXIMUMNUM, "copysign": ops.COPYSIGN, "floor": ops.FLOOR,
    "ceil": ops.CEIL, "trunc": ops.FTRUNC, "rint": ops.RINT, "nearbyint": ops.RINT, "roundeven": ops.RINT,
    "round": ops.ROUND, "canonicalize": ops.CANONICALIZE, "ldexp": ops.LDEXP, "exp": ops.EXP, "exp2": ops.EXP2,
    "exp10": ops.EXP10, "log": ops.LOG, "log2": ops.LOG2, "log10": ops.LOG10, "sin": ops.SIN, "cos": ops.COS,
    "pow": ops.POW,
}  # fmt: skip

# The flag that the second argument of these intrinsics stands for.
POISON_ARGUMENT: Final = {ops.ABS: ops.NSW, ops.CTLZ: ops.ZERO_POISON, ops.CTTZ: ops.ZERO_POISON}

TYPE_ATTRIBUTES: Final = frozenset(("byref", "byval", "sret", "elementtype", "inalloca", "preallocated"))

# The attributes that are written without quotes.
KEYWORD_ATTRIBUTES: Final = TYPE_ATTRIBUTES | frozenset(
    """
    align alignstack allocalign allockind allocptr allocsize alwaysinline argmemonly builtin captures cold convergent
    dead_on_return dead_on_unwind denormal_fpenv dereferenceable dereferenceable_or_null
    disable_sanitizer_instrumentation hot immarg inaccessiblemem_or_argmemonly inaccessiblememonly initializes
    inlinehint inreg jumptable memory minsize mustprogress naked nest noalias nobuiltin nocallback nocapture nocf_check
    nocreateundeforpoison nodivergencesource noduplicate noext nofpclass nofree noimplicitfloat noinline nomerge
    nonlazybind nonnull noprofile norecurse noredzone noreturn nosync noundef nounwind null_pointer_is_valid optdebug
    optforfuzzing optnone optsize range readnone readonly returned returns_twice safestack sanitize_address
    sanitize_memory sanitize_thread signext speculatable ssp sspreq sspstrong strictfp swiftasync swifterror swiftself
    uwtable vscale_range willreturn writable writeonly zeroext
    """.split()  # noqa: SIM905
)
