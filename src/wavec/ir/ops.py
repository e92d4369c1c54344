"""The operations of the IR, and the flags that they carry."""

from wavec.native import Final

# Leaves. They, and constant expressions made of them, are in no block.
CONST: Final = 0  # an integer, float or pointer; imm holds its bits, unsigned
UNDEF: Final = 1  # also poison
ZERO: Final = 2  # zeroinitializer of a vector, array or struct
BYTES: Final = 3  # an array of i8; text holds it as Latin-1
SYMBOL: Final = 4  # the address of the global or function named by text
ARGUMENT: Final = 5  # imm is its index
METADATA: Final = 6  # a metadata argument; text is its string

# Integer arithmetic; like most operations it works on each element of a vector.
ADD: Final = 7
SUB: Final = 8
MUL: Final = 9
UDIV: Final = 10
SDIV: Final = 11
UREM: Final = 12
SREM: Final = 13
AND: Final = 14
OR: Final = 15
XOR: Final = 16
SHL: Final = 17
LSHR: Final = 18
ASHR: Final = 19
UMIN: Final = 20
UMAX: Final = 21
SMIN: Final = 22
SMAX: Final = 23
ABS: Final = 24  # one argument; NSW makes the least value poison
FSHL: Final = 25
FSHR: Final = 26
CTPOP: Final = 27
CTLZ: Final = 28  # one argument; ZERO_POISON may be set
CTTZ: Final = 29
BSWAP: Final = 30
BITREVERSE: Final = 31
UADDSAT: Final = 32
USUBSAT: Final = 33
SADDSAT: Final = 34
SSUBSAT: Final = 35

# Integer arithmetic that LLVM has no instruction for. Rules and the legaliser make these.
ADDC: Final = 36  # a + b + c, where c is an i1
SUBB: Final = 37  # a - b - c
CARRY: Final = 38  # the i1 carry out of a + b + c
BORROW: Final = 39  # the i1 borrow out of a - b - c
UMULH: Final = 40  # the high half of the product
SMULH: Final = 41
UMAD: Final = 42  # zext(a) * zext(b) + c, for i32 a and b and i64 c; while legalising, also for three of one type
SMAD: Final = 43
UMAD_CARRY: Final = 44  # the i1 carry out of UMAD
UBFE: Final = 45  # (a >> b) & ((1 << c) - 1), for constants with c > 0 and b + c <= 32
SBFE: Final = 46
PACK: Final = 47  # the lower halves of the i32 values a and b, side by side, a lowest
FFBH: Final = 48  # leading zeros of an i32, or -1 for zero
FFBL: Final = 49  # trailing zeros, likewise

# Comparisons. The reader turns `greater` into `less` by swapping the arguments.
EQ: Final = 50
NE: Final = 51
ULT: Final = 52
ULE: Final = 53
SLT: Final = 54
SLE: Final = 55
FOEQ: Final = 56
FONE: Final = 57
FOLT: Final = 58
FOLE: Final = 59
FORD: Final = 60
FUNO: Final = 61
FUEQ: Final = 62
FUNE: Final = 63
FULT: Final = 64
FULE: Final = 65
FCLASS: Final = 66  # llvm.is.fpclass; the second argument is the i32 mask

# Floating point.
FADD: Final = 67
FSUB: Final = 68
FMUL: Final = 69
FDIV: Final = 70  # imm is the !fpmath accuracy in tenths of an ULP, or 0
FREM: Final = 71
FNEG: Final = 72
FABS: Final = 73
FMA: Final = 74
FMULADD: Final = 75  # fused or not, as the chip prefers
FMAD: Final = 76  # rounds the product and flushes denormals
SQRT: Final = 77  # imm as for FDIV
MINNUM: Final = 78
MAXNUM: Final = 79
MINIMUM: Final = 80
MAXIMUM: Final = 81
MINIMUMNUM: Final = 82
MAXIMUMNUM: Final = 83
COPYSIGN: Final = 84
FLOOR: Final = 85
CEIL: Final = 86
FTRUNC: Final = 87
RINT: Final = 88  # also nearbyint and roundeven
ROUND: Final = 89
CANONICALIZE: Final = 90
LDEXP: Final = 91
EXP: Final = 92
EXP2: Final = 93
EXP10: Final = 94
LOG: Final = 95
LOG2: Final = 96
LOG10: Final = 97
SIN: Final = 98
COS: Final = 99
POW: Final = 100
CLAMP: Final = 101  # to [0, 1], as the hardware's clamp bit does it

# Conversions.
TRUNC: Final = 102
ZEXT: Final = 103
SEXT: Final = 104
FPTRUNC: Final = 105
FPEXT: Final = 106
FPTOUI: Final = 107
FPTOSI: Final = 108
UITOFP: Final = 109
SITOFP: Final = 110
PTRTOINT: Final = 111
INTTOPTR: Final = 112
BITCAST: Final = 113
ADDRSPACECAST: Final = 114
FREEZE: Final = 115

# Choice, vectors and aggregates.
SELECT: Final = 116
PHI: Final = 117  # args are in the order of block.preds
AGGREGATE: Final = 118  # a vector, array or struct of its args
EXTRACTELEMENT: Final = 119
INSERTELEMENT: Final = 120
SHUFFLE: Final = 121  # indices is the mask, with -1 for undef
EXTRACTVALUE: Final = 122  # indices is the path
INSERTVALUE: Final = 123
PTRADD: Final = 124  # a + sext(b) * imm; the reader turns getelementptr into a chain of these

# Words: what the legaliser leaves of wide values.
TUPLE: Final = 125  # its i32 args, side by side, lowest first
WORD: Final = 126  # the i32 at index imm of a wider value
WIDEN: Final = 127  # a 16-bit float as an i32 whose upper half is unspecified
NARROW: Final = 128  # the lower half of an i32, as a 16-bit float
MACHINE: Final = 129  # result imm of the opcode named by text, which has no side effect
HOLD: Final = 130  # its argument, kept per lane for use after a divergent loop
INPUT: Final = 131  # the hardware input named by text

# Memory and calls. For memory, imm is the alignment, flags hold the ordering, and text is the sync scope.
ALLOCA: Final = 132  # args[0] is the size in bytes
LOAD: Final = 133  # args: address
STORE: Final = 134  # args: address, value
ATOMIC: Final = 135  # args: address, value; indices[0] is an index into ATOMIC_KINDS
CMPXCHG: Final = 136  # args: address, expected, new; the ordering covers failure too
FENCE: Final = 137  # imm is a set of ORDERS_ bits, or 0 for all memory
CALL: Final = 138  # args[0] is the callee; `site` holds the convention and attributes
INTRINSIC: Final = 139  # text is its name without `llvm.` and type suffixes; `site` as for CALL
ASM: Final = 140  # text is the template; `site` holds the constraints

# Terminators. Their targets are block.succs.
JUMP: Final = 141
BRANCH: Final = 142  # succs: if true, if false
SWITCH: Final = 143  # args: value, cases; succs: default, cases
RETURN: Final = 144
UNREACHABLE: Final = 145

NAMES: Final = """
const undef zero bytes symbol argument metadata add sub mul udiv sdiv urem srem and or xor shl lshr ashr umin umax
smin smax abs fshl fshr ctpop ctlz cttz bswap bitreverse uaddsat usubsat saddsat ssubsat addc subb carry borrow
umulh smulh umad smad umad_carry ubfe sbfe pack ffbh ffbl eq ne ult ule slt sle foeq fone folt fole ford funo fueq
fune fult fule fclass fadd fsub fmul fdiv frem fneg fabs fma fmuladd fmad sqrt minnum maxnum minimum maximum
minimumnum maximumnum copysign floor ceil ftrunc rint round canonicalize ldexp exp exp2 exp10 log log2 log10 sin cos
pow clamp trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp ptrtoint inttoptr bitcast addrspacecast freeze
select phi aggregate extractelement insertelement shuffle extractvalue insertvalue ptradd tuple word widen narrow
machine hold input alloca load store atomic cmpxchg fence call intrinsic asm jump branch switch return unreachable
""".split()  # noqa: SIM905

ATOMIC_KINDS: Final = (
    "xchg", "add", "sub", "and", "nand", "or", "xor", "max", "min", "umax", "umin", "fadd", "fsub", "fmax", "fmin",
    "uinc_wrap", "udec_wrap", "usub_cond", "usub_sat", "fmaximum", "fminimum",
)  # fmt: skip

ORDERS_GLOBAL: Final = 1
ORDERS_LOCAL: Final = 2

# By LLVM's number for a predicate; a negative operation swaps the arguments.
PREDICATES: Final = {
    1: FOEQ, 2: -FOLT, 3: -FOLE, 4: FOLT, 5: FOLE, 6: FONE, 7: FORD, 8: FUNO, 9: FUEQ, 10: -FULT, 11: -FULE, 12: FULT,
    13: FULE, 14: FUNE, 32: EQ, 33: NE, 34: -ULT, 35: -ULE, 36: ULT, 37: ULE, 38: -SLT, 39: -SLE, 40: SLT, 41: SLE,
}  # fmt: skip

# Flags. The first group are promises: dropping one is always right.
NUW: Final = 1 << 0
NSW: Final = 1 << 1  # on PTRADD: nusw
EXACT: Final = 1 << 2
DISJOINT: Final = 1 << 3
NNEG: Final = 1 << 4
INBOUNDS: Final = 1 << 5  # comes with NSW
ZERO_POISON: Final = 1 << 6
NNAN: Final = 1 << 7
NINF: Final = 1 << 8
NSZ: Final = 1 << 9
ARCP: Final = 1 << 10
CONTRACT: Final = 1 << 11
AFN: Final = 1 << 12
REASSOC: Final = 1 << 13
INVARIANT: Final = 1 << 14  # !invariant.load
NOCLOBBER: Final = 1 << 15  # !amdgpu.noclobber
NO_FINE_GRAINED: Final = 1 << 16  # !amdgpu.no.fine.grained.memory
NO_REMOTE: Final = 1 << 17  # !amdgpu.no.remote.memory
IGNORE_DENORMALS: Final = 1 << 18  # !amdgpu.ignore.denormal.mode
NOT_PRIVATE: Final = 1 << 19  # !noalias.addrspace excludes scratch
NONTEMPORAL: Final = 1 << 20

# The rest are obligations.
VOLATILE: Final = 1 << 21
MONOTONIC: Final = 1 << 22  # set for every atomic access, `unordered` included
ACQUIRE: Final = 1 << 23
RELEASE: Final = 1 << 24
SEQ_CST: Final = 1 << 25  # comes with ACQUIRE and RELEASE
READS: Final = 1 << 26  # a call that may read memory
WRITES: Final = 1 << 27  # a call that may write memory or has another side effect
CONVERGENT: Final = 1 << 28

ONLY_SUMMED: Final = 1 << 29  # a hint on a product: each of its users could absorb it

FAST: Final = NNAN | NINF | NSZ | ARCP | CONTRACT | AFN | REASSOC
PROMISES: Final = VOLATILE - 1
