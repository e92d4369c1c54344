"""What a compilation is asked to do."""

from wavec.errors import UsageError
from wavec.isa.chips import Chip
from wavec.native import Final, final

HSA_TRIPLE: Final = "amdgcn-amd-amdhsa"
_SYSTEMS: Final = ("amdhsa", "amdpal", "mesa3d")


def check_triple_flag(triple: str) -> None:
    """A misspelt or misplaced system would give code for none."""
    architecture, vendor, system = [*triple.split("-"), "", ""][:3]
    if triple and not architecture.startswith(("amdgcn", "amdgpu")):
        raise UsageError(f"wavec compiles for amdgcn, not for '{triple}'")
    if vendor in _SYSTEMS or system not in _SYSTEMS + ("", "unknown", "none", "linux"):
        raise UsageError(f"the third part of the triple '{triple}' must be {', '.join(_SYSTEMS)} or empty")


@final
class Remark:
    """A rule that fired, or a near miss with its reason."""

    def __init__(self, rule: str, stage: int, position: int, missed_because: str = "") -> None:
        self.rule = rule
        self.stage = stage
        self.position = position
        self.missed_because = missed_because


@final
class Options:
    def __init__(self, chip: Chip) -> None:
        self.chip = chip
        self.triple = ""  # "" takes the module's, and failing that HSA_TRIPLE
        self.opt_level = 2
        self.code_object_version = 0  # 0 takes the module's
        # In llc's spellings, for functions that have no such attribute.
        self.denormal_fp_math = ""
        self.denormal_fp_math_f32 = ""
        self.fp_contract = "on"  # "fast" fuses without flags; "off" does not even fuse llvm.fmuladd
        self.verify = False  # after every pass
        self.stop_after = ""
        # Results, filled in if they are not None.
        self.printed: list[tuple[str, str, str]] | None = None  # each pass, function, and code after it
        self.remarks: list[Remark] | None = None
        self.seconds: dict[str, float] | None = None  # by pass
        self.running_pass = ""  # for reports of our own faults
