"""The wait states that must lie between two instructions, on gfx6 to gfx9 and the matrix chips."""

from wavec.isa.hazard_rules import traits as t
from wavec.native import Final, final

# What the first instruction did: the kinds of its marks.
VALU_SGPR: Final = 1 << 0  # a VALU instruction wrote an SGPR
VALU_VCC: Final = 1 << 1
VALU_EXEC: Final = 1 << 2
VALU_VGPR: Final = 1 << 3
SALU_SGPR: Final = 1 << 4
SALU_M0: Final = 1 << 5
SET_REGISTER: Final = 1 << 6
WIDE_STORE: Final = 1 << 7  # it has yet to read more than 64 bits of data
TRANSCENDENTAL: Final = 1 << 8
HIGH_PART: Final = 1 << 9
DOT: Final = 1 << 10
ACC_READ: Final = 1 << 11
ACC_WRITE: Final = 1 << 12
XDL: Final = 1 << 13
SGEMM: Final = 1 << 14
DGEMM_4X4: Final = 1 << 15
DGEMM_16X16: Final = 1 << 16
XDL_ADDEND: Final = 1 << 17  # it has yet to read its accumulator
DGEMM_ISSUED: Final = 1 << 18
DELAYED: Final = 1 << 19  # a VALU write that the matrix instruction after it holds up
INTERPOLATED: Final = 1 << 20
NOT_DOT: Final = 1 << 21  # VALU_VGPR, but by no dot product
OFFSET_STORE: Final = 1 << 22  # WIDE_STORE, but slowed by an SGPR offset
PACKED_BYTES: Final = 1 << 23
SET_VSKIP: Final = 1 << 24
MFMA: Final = XDL | SGEMM | DGEMM_4X4 | DGEMM_16X16

# Where the second instruction has the marked register.
SOURCE_0: Final = 1 << 0
SOURCE_1: Final = 1 << 1
ADDEND: Final = 1 << 2  # the accumulator, or else source 2
OTHER_SOURCE: Final = 1 << 3
SAME_ADDEND: Final = 1 << 4  # an MFMA's accumulator that is just the marked registers, or a dot's after the same dot
RESULT: Final = 1 << 5
SAME_RESULT: Final = 1 << 6  # a dot's result after the same dot
ANYWHERE: Final = 1 << 7  # it need not have it at all
ZERO_FLAG: Final = 1 << 8  # it reads vccz or execz
FACTORS: Final = SOURCE_0 | SOURCE_1 | OTHER_SOURCE
READ: Final = FACTORS | ADDEND | SAME_ADDEND
WRITTEN: Final = RESULT | SAME_RESULT


@final
class Distance:
    """`levels` is a range of chips. `states` is one number, or one each for a first MFMA of 2, 4, 8 and 16 passes."""

    def __init__(self, levels: str, first: int, second: int, where: int, states: str, reason: str, unless: int = 0):
        low, _, high = levels.partition("-")
        self.low = int(low)
        self.high = int(high or low)
        self.first = first
        self.second = second  # any of these traits
        self.unless = unless  # and none of these
        self.where = where
        self.states = [int(number) for number in states.split()]
        self.reason = reason

    def holds_at(self, level: int) -> bool:
        return self.low <= level <= self.high

    def states_after(self, passes: int) -> int:
        return self.states[min(len(self.states) - 1, (passes > 2) + (passes > 4) + (passes > 8))]


def general_distances() -> list[Distance]:
    d, lane, vector = Distance, t.READ_LANE | t.WRITE_LANE, t.VALU | t.MFMA
    return [
        d("600", VALU_SGPR, t.SMEM, READ, "4", "a scalar load reads an SGPR that the VALU wrote"),
        d("600", SALU_SGPR, t.SCALAR_BUFFER, READ, "4", "a scalar buffer load reads an SGPR that the SALU wrote"),
        d("600", INTERPOLATED, t.READ_LANE, SOURCE_0, "1", "a lane of an interpolated value is read"),
        d("800-999", VALU_SGPR, t.VMEM, READ, "5", "vector memory reads an SGPR that the VALU wrote"),
        d("800-999", VALU_EXEC, t.VMEM, ANYWHERE, "5", "vector memory runs under an exec that the VALU wrote"),
        d("600-999", VALU_SGPR, lane, SOURCE_1, "4", "the lane is chosen by an SGPR that the VALU wrote"),
        d("600-999", VALU_VCC, t.DIV_FMAS, ANYWHERE, "4", "v_div_fmas reads a VCC that the VALU wrote"),
        d("800-999", VALU_VGPR, t.DPP, READ, "2", "DPP reads a VGPR that the VALU wrote"),
        d("800-999", VALU_EXEC, t.DPP, ANYWHERE, "5", "DPP runs under an exec that the VALU wrote"),
        d("600-999", VALU_VCC | VALU_EXEC, t.VALU, ZERO_FLAG, "5", "vccz or execz is read after a VALU write"),
        d("600-999", SET_REGISTER, t.GET_REGISTER, SOURCE_0, "2", "a hardware register is read after being set"),
        d("600-799", SET_REGISTER, t.SET_REGISTER, SOURCE_0, "1", "a hardware register is set twice"),
        d("800-999", SET_REGISTER, t.SET_REGISTER, SOURCE_0, "2", "a hardware register is set twice"),
        d("800-999", SET_REGISTER, t.TRAP_RETURN, ANYWHERE, "1", "a trap returns after a hardware register is set"),
        d("800-999", SALU_M0, t.SENDS_M0, ANYWHERE, "1", "a message or GDS reads an M0 that the SALU wrote"),
        d("900-999", SALU_M0, t.INDEXES_BY_M0, ANYWHERE, "1", "the index is an M0 that the SALU wrote"),
        d("700-939", WIDE_STORE, vector, WRITTEN, "1", "the data of a wide store is overwritten"),
        d("940-999", WIDE_STORE, vector, WRITTEN, "2", "the data of a wide store is overwritten"),
        d("940-999", VALU_SGPR, vector, FACTORS, "2", "the VALU reads an SGPR that it wrote"),
        d("940-999", VALU_SGPR, vector, ADDEND, "2", "the VALU reads an SGPR that it wrote", t.CARRY_IN),
        d("940-999", VALU_VGPR, t.READ_LANE, SOURCE_0, "1", "a lane is read from a VGPR that the VALU wrote"),
        d("940-999", VALU_EXEC, lane, ANYWHERE, "4", "a lane is accessed under an exec that the VALU wrote"),
        d("940-999", TRANSCENDENTAL, vector, READ, "1", "a transcendental result is read", t.TRANSCENDENTAL),
        d("940-999", HIGH_PART, vector, READ | WRITTEN, "1", "a result that was moved within its VGPR is used"),
        d("950", VALU_EXEC, t.PERMUTE, ANYWHERE, "4", "lanes are swapped under an exec that the VALU wrote"),
        d("950", VALU_VGPR, t.PERMUTE, READ | WRITTEN, "2", "lanes are swapped in a VGPR that the VALU wrote"),
    ]


def distances_that_llvm_omits() -> list[Distance]:
    """Other sources ask for these. wavec keeps to them; the check does not, since LLVM's code has to pass."""
    d, vector = Distance, t.VALU | t.MFMA
    return [
        d("600-799", VALU_SGPR, t.VMEM, READ, "5", "vector memory reads an SGPR that the VALU wrote"),
        d("600-799", SALU_M0, t.SENDS_M0, ANYWHERE, "1", "a message or GDS reads an M0 that the SALU wrote"),
        d("700-999", SALU_SGPR, t.SCALAR_BUFFER, SOURCE_0, "1", "a scalar load's resource comes from the SALU"),
        d("600-999", SET_VSKIP, vector | t.MEMORY | t.GET_REGISTER, ANYWHERE, "2", "vskip may have changed"),
        d("900-999", SALU_M0, t.INTERPOLATE, ANYWHERE, "1", "the index is an M0 that the SALU wrote"),
        d("910-999", DOT, t.MFMA, READ | WRITTEN, "3", "a dot product is used"),
        d("940-999", OFFSET_STORE, vector, WRITTEN, "1", "the data of a wide store is overwritten"),
        d("940-999", PACKED_BYTES, t.PACKS_BYTES, WRITTEN, "1", "two conversions fill parts of one VGPR"),
        d("940-949", SGEMM, t.XDL, ADDEND, "2 4 8 16", "a matrix result is accumulated onto"),
        d("950", DGEMM_16X16, t.VALU, WRITTEN, "19", "a matrix result is overwritten"),
    ]


def matrix_distances() -> list[Distance]:
    d, plain, to_matrix = Distance, t.VALU | t.MEMORY, t.MFMA | t.ACC_WRITE
    under_exec = "the matrix unit runs under an exec that the VALU wrote"
    from_valu = "the matrix unit reads a VGPR that the VALU wrote"
    added = "a matrix result is accumulated onto"
    multiplied = "a matrix result is multiplied"
    read = "a matrix result is read"
    overwritten = "a matrix result is overwritten"
    addend_lost = "an accumulator is overwritten before the matrix unit has read it"
    held_up = "memory reads a VGPR whose write the matrix unit holds up"
    return [
        # gfx908, whose matrix unit works on AGPRs alone.
        d("908", VALU_EXEC, to_matrix, ANYWHERE, "4", under_exec),
        d("908", VALU_VGPR, to_matrix, READ, "2", from_valu),
        d("908", XDL, t.MFMA, ADDEND, "2", added),
        d("908", XDL, t.MFMA, FACTORS, "4", multiplied),
        d("908", XDL, t.ACC_READ, READ, "4 6 10 18", read),
        d("908", XDL, t.ACC_WRITE, WRITTEN, "1 3 7 15", overwritten),
        d("908", XDL_ADDEND, t.ACC_WRITE, WRITTEN, "0 1 5 13", addend_lost),
        d("908", ACC_WRITE, t.MFMA, ADDEND | SAME_ADDEND, "1", "an AGPR is accumulated onto after its write"),
        d("908", ACC_WRITE, t.MFMA | t.ACC_READ, FACTORS, "3", "an AGPR is read after its write"),
        d("908", ACC_WRITE, t.ACC_WRITE, WRITTEN, "3", "an AGPR is written twice"),
        d("908", ACC_READ, t.VMEM | t.LDS, READ, "2", "memory reads a VGPR that came from an AGPR"),
        d("908", DELAYED, t.VMEM | t.LDS, READ, "1", held_up),
        # gfx90a and later.
        d("910-999", VALU_EXEC, t.MFMA, ANYWHERE, "4", under_exec),
        d("910-999", NOT_DOT, t.MFMA, READ, "2", from_valu),
        d("910-999", DOT, plain, FACTORS | ADDEND | RESULT, "3", "a dot product is used"),
        d("910", DELAYED, t.VMEM | t.LDS, READ, "1", held_up),
        d("910-999", DGEMM_ISSUED, t.FMA_F64, ANYWHERE, "2", "an f64 fma follows an f64 matrix instruction"),
        d("910-999", XDL_ADDEND, plain, WRITTEN, "1 3 7 15", addend_lost),
        d("910", XDL, t.XDL, ADDEND, "2 4 8 16", added),
        d("910", XDL, t.DGEMM, ADDEND, "3 5 9 17", added),
        d("940-949", XDL, t.MFMA, ADDEND, "3 5 9 17", added),
        d("950", XDL, t.XDL, ADDEND, "4 6 10 18", added),
        d("950", XDL, t.SGEMM | t.DGEMM, ADDEND, "3 6 10 18", added),
        d("940-999", XDL | SGEMM, t.MFMA, SAME_ADDEND, "2 0", added),
        d("940-999", SGEMM, t.SGEMM | t.DGEMM, ADDEND, "2 4 8 16", added),
        d("910-949", XDL, t.MFMA, FACTORS, "5 7 11 19", multiplied),
        d("910-949", XDL, plain, READ | WRITTEN, "5 7 11 19", read),
        d("950", XDL, t.MFMA, FACTORS, "5 8 12 20", multiplied),
        d("950", XDL, plain, READ | WRITTEN, "5 8 12 20", read),
        d("940-999", SGEMM, t.MFMA, FACTORS, "4 6 10 18", multiplied),
        d("940-999", SGEMM, plain, READ | WRITTEN, "4 6 10 18", read),
        d("910-999", DGEMM_4X4, t.DGEMM | t.SGEMM, ADDEND | SAME_ADDEND, "4", added),
        d("910-999", DGEMM_4X4, t.MFMA, FACTORS, "6", multiplied),
        d("910-999", DGEMM_4X4, t.VALU, READ, "6", read),
        d("910-999", DGEMM_4X4, t.MEMORY, READ, "9", read),
        d("910-999", DGEMM_4X4, plain, WRITTEN, "6", overwritten),
        d("910-949", DGEMM_16X16, t.DGEMM | t.SGEMM, ADDEND, "9", added),
        d("950", DGEMM_16X16, t.DGEMM | t.SGEMM, ADDEND, "17", added),
        d("910-949", DGEMM_16X16, t.MFMA | t.VALU, FACTORS, "11", read),
        d("910-949", DGEMM_16X16, t.VALU, ADDEND, "11", read),
        d("950", DGEMM_16X16, t.MFMA | t.VALU, FACTORS, "19", read),
        d("950", DGEMM_16X16, t.VALU, ADDEND, "19", read),
        d("910-999", DGEMM_16X16, t.MEMORY, READ, "18", read),
        d("910-999", DGEMM_16X16, plain, WRITTEN, "11", overwritten),
    ]
