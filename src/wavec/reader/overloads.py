"""The kinds of type that a call may choose for an overloaded intrinsic. intrinsics.txt says only which are equal."""

from wavec.ir.types import BF16, FLOAT, I1, INTEGER, POINTER, VECTOR, Type
from wavec.native import Final

# A letter for each result and then each parameter, as far as they matter:
#   F, I, P     a half, float or double; an integer; a pointer
#   f, i, p, b  any float, an integer, a pointer or an i1, alone or in vectors that are all of one length
#   v           any vector of that length, and e one of its elements
#   .           anything
_NAMES_BY_KINDS: Final = {
    "f": "acos asin atan atan2 cosh sinh tan tanh modf sincos sincospi arithmetic.fence",
    "i": "clmul expect expect.with.probability sshl.sat ushl.sat sdiv.fix sdiv.fix.sat udiv.fix udiv.fix.sat smul.fix "
    "smul.fix.sat umul.fix umul.fix.sat",
    "ib": "sadd.with.overflow ssub.with.overflow smul.with.overflow uadd.with.overflow usub.with.overflow "
    "umul.with.overflow",
    "ii": "scmp ucmp",
    "if": "fptosi.sat fptoui.sat lrint llrint lround llround",
    "fi": "frexp",
    "ff": "fptrunc.round",
    "f.I": "powi",
    "p.i": "ptrmask",
    "F": "convert.from.fp16 amdgcn.wave.reduce.fadd amdgcn.wave.reduce.fsub amdgcn.wave.reduce.fmax "
    "amdgcn.wave.reduce.fmin amdgcn.cos amdgcn.sin amdgcn.div.fixup amdgcn.div.fmas amdgcn.div.scale amdgcn.exp2 "
    "amdgcn.fmad.ftz amdgcn.fmed3 amdgcn.fract amdgcn.frexp.mant amdgcn.log amdgcn.log.clamp amdgcn.rcp amdgcn.rsq "
    "amdgcn.rsq.clamp amdgcn.sqrt amdgcn.tanh amdgcn.trig.preop",
    "I": "get.fpenv get.fpmode set.fpenv set.fpmode amdgcn.ballot amdgcn.bitop3 amdgcn.mul.i24 amdgcn.mul.u24 "
    "amdgcn.sbfe amdgcn.ubfe amdgcn.sffbh amdgcn.s.sendmsg.rtn amdgcn.icmp amdgcn.ds.add.gs.reg.rtn "
    "amdgcn.ds.sub.gs.reg.rtn",
    "IF": "convert.to.fp16 amdgcn.class amdgcn.fcmp amdgcn.frexp.exp",
    "II": "amdgcn.inverse.ballot amdgcn.s.quadmask amdgcn.s.wqm",
    "IP": "objectsize amdgcn.ds.append amdgcn.ds.consume",
    "P": "frameaddress stacksave stackrestore prefetch launder.invariant.group strip.invariant.group "
    "amdgcn.load.to.lds amdgcn.s.prefetch.data",
    "pp": "amdgcn.addrspacecast.nonnull",
    "PP": "amdgcn.make.buffer.rsrc",
    "PPI": "memcpy memcpy.inline memmove",
    "P.I": "memset memset.inline",
    "FPF": "amdgcn.flat.atomic.fmax.num amdgcn.flat.atomic.fmin.num amdgcn.global.atomic.fmax.num "
    "amdgcn.global.atomic.fmin.num",
    "v": "vector.reverse",
    "vPb": "masked.load masked.store masked.expandload masked.compressstore",
    "vpb": "masked.gather masked.scatter",
    "ei": "vector.reduce.add vector.reduce.mul vector.reduce.and vector.reduce.or vector.reduce.xor "
    "vector.reduce.smax vector.reduce.smin vector.reduce.umax vector.reduce.umin",
    "ef": "vector.reduce.fmax vector.reduce.fmin vector.reduce.fmaximum vector.reduce.fminimum",
    "eef": "vector.reduce.fadd vector.reduce.fmul",
}
KINDS: Final = {name: kinds for kinds, names in _NAMES_BY_KINDS.items() for name in names.split()}
_LETTERS: Final = {"F": FLOAT, "I": INTEGER, "P": POINTER, "f": FLOAT, "i": INTEGER, "p": POINTER}


def first_misfit(kinds: str, types: list[Type]) -> int:
    """The index of the first type that its letter does not allow, or -1."""
    shape: Type | None = None
    for index in range(len(kinds)):
        letter, type = kinds[index], types[index]
        if letter == "e":
            fits = types[-1].kind == VECTOR and type is types[-1].scalar
        elif letter in "FIP.":
            fits = letter == "." or (type.kind == _LETTERS[letter] and type is not BF16)
        else:
            shape = shape or type
            fits = _is_of_kind(letter, type) and (type.kind == VECTOR, type.count) == (
                shape.kind == VECTOR,
                shape.count,
            )
        if not fits:
            return index
    return -1


def _is_of_kind(letter: str, type: Type) -> bool:
    if letter == "v":
        return type.kind == VECTOR
    return type.scalar is I1 if letter == "b" else type.scalar.kind == _LETTERS[letter]
