"""The known ways in which llc waits or pads where the rules do not ask it to."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile

from calibration.mutations import WAITS, Site, is_fix
from wavec.isa import opcode as op
from wavec.isa.hazard_rules.marks import VA_SDST, VA_VCC, VA_VDST, zeroed_fields
from wavec.isa.instruction import Instruction
from wavec.isa.operands import FIRST_TTMP, M0, SGPR
from wavec.isa.queries import branches_on_vcc, is_call, overlap, sources_of
from wavec.isa.wait_rules import counters
from wavec.mir.function import CALLABLE, KERNEL, MachineFunction

ORDERS_MEMORY = re.compile(r"\b(fence|volatile|atomic|atomicrmw|cmpxchg)\b|llvm\.amdgcn\.s\.wait|i32 -2147483648\)")


@dataclass(frozen=True)
class Scene:
    """A missed mutation, with the working instructions around it in layout order, nearest first."""

    function: MachineFunction
    site: Site
    source: str
    before: list[Instruction]
    after: list[Instruction]

    @property
    def body(self) -> str:
        """The function's IR."""
        found = re.search(rf'^define[^@]*@"?{re.escape(self.function.name)}"?\(.*?^}}', self.source, re.M | re.S)
        return found[0] if found else self.source

    @property
    def last(self) -> Instruction:
        return self.before[0] if self.before else self.site.original

    @property
    def next(self) -> Instruction:
        return self.after[0] if self.after else self.site.original


def named(instruction: Instruction, pattern: str) -> bool:
    return re.search(pattern, instruction.opcode.name) is not None


def memory_model(scene: Scene) -> bool:
    """A fence, an atomic or a volatile access in the IR asks for it. Machine code cannot show that."""
    if named(scene.next, "s_barrier|_inv|_wb|wbinv") or named(scene.last, "s_barrier|_inv|_wb|wbinv"):
        return True
    return ORDERS_MEMORY.search(scene.body) is not None


def ordered_overwrite(scene: Scene) -> bool:
    """Two LDS loads write the same register, and LDS returns in order."""
    loads = [each for each in scene.before + scene.after if each.opcode.unit == op.LDS]
    return scene.next.opcode.unit == op.LDS and any(overlap(scene.next.defs, load.defs) for load in loads)


def call_arguments(scene: Scene) -> bool:
    """The callee waits for them anyway."""
    return is_call(scene.next)


def already_complete(scene: Scene) -> bool:
    """The next instruction does use a load's register, but another wait covers it on every path."""
    used = scene.next.defs + sources_of(scene.next)
    return any(
        (each.opcode.unit > op.VALU or named(each, "sendmsg")) and overlap(each.defs, used)
        for each in scene.before + scene.after
    )


def inline_assembly(scene: Scene) -> bool:
    """Its operands do not show in machine code."""
    return " asm " in scene.body


def load_into_lds(scene: Scene) -> bool:
    """Machine code does not show which LDS it fills. wavec's own code always waits."""
    return any(named(each, "_load_lds_") for each in scene.before)


def carry_in(scene: Scene) -> bool:
    """The gfx942 and gfx950 manuals ask for no wait state before a carry-in."""
    return scene.function.chip.level in range(940, 1000) and named(scene.next, "_co_ci_")


def packed_result(scene: Scene) -> bool:
    """llc takes bit 0 of op_sel_hi for the result's op_sel, which other instructions keep in the same place."""
    producers = scene.after if scene.last.opcode.flags & op.BRANCH else scene.before[:1]
    packed = [each for each in producers if each.op_sel_hi & 1 or named(each, "v_dot")]
    used = scene.next.defs + scene.next.srcs
    return scene.function.chip.level in range(940, 1000) and any(overlap(each.defs, used) for each in packed)


def load_before_dpp(scene: Scene) -> bool:
    """The manuals ask for wait states before DPP only after a VALU write."""
    loaded = any(each.opcode.unit > op.VALU and overlap(each.defs, scene.next.srcs) for each in scene.before[:2])
    return loaded and "dpp_ctrl" in (scene.next.fields or {})


def trap_register(scene: Scene) -> bool:
    """On gfx12 llc takes a ttmp register for s0."""
    code = scene.before + scene.after
    reads_ttmp = any(FIRST_TTMP <= source.register < M0 for each in code for source in sources_of(each))
    uses_s0 = any(source.register in (0, 1) or FIRST_TTMP <= source.register < M0 for source in sources_of(scene.next))
    return scene.function.chip.generation == 12 and reads_ttmp and uses_s0


def eager_mask_wait(scene: Scene) -> bool:
    """In wave64 on gfx11 llc waits straight after an SGPR's write; we wait before a read that can miss it."""
    chip, fix = scene.function.chip, scene.site.original
    scalar = named(fix, "depctr") and not zeroed_fields(fix) & VA_VDST
    return (chip.generation, chip.wave_size) == (11, 64) and scalar


def old_value_of_dpp(scene: Scene) -> bool:
    """llc counts the result's old value as read by DPP. wavec's own code does too; machine code does not show it."""
    written = any(overlap(each.defs, scene.next.defs) for each in scene.before[:2])
    return written and "dpp_ctrl" in (scene.next.fields or {})


def drained_by_scalar_read(scene: Scene) -> bool:
    """A SALU read of any SGPR waits for the VALU's writes; llc credits that only if the VALU has read the SGPR."""
    if not named(scene.site.original, "depctr") or zeroed_fields(scene.site.original) & ~(VA_SDST | VA_VCC):
        return False
    for each in scene.before:
        if each.opcode.unit == op.VALU and overlap(each.defs, [s for s in scene.next.srcs if s.bank == SGPR]):
            return False
        if each.opcode.unit == op.SALU and any(0 <= source.register < M0 for source in each.srcs):
            return True
    return False


def covered_by_other_fix(scene: Scene) -> bool:
    """A fix for another hazard, just before this s_nop, is a wait state too."""
    earlier = scene.site.block.instructions[: scene.site.index]
    return named(scene.site.original, "s_nop") and bool(earlier) and named(earlier[-1], "depctr")


def run_already_broken(scene: Scene) -> bool:
    """In a bundle of memory instructions llc forgets the s_nop that it has just added against xnack replay."""
    earlier = scene.site.block.instructions[: scene.site.index]
    run = takewhile(lambda each: each.opcode.unit > op.VALU or named(each, "s_nop"), reversed(earlier))
    return scene.next.opcode.unit > op.VALU and any(named(each, "s_nop") for each in run)


def long_run(scene: Scene) -> bool:
    """In a bundle llc looks further back for xnack replay than elsewhere. wavec's own code always does."""
    run = [scene.next, *scene.before[:5]]
    return scene.function.chip.xnack and len(run) == 6 and all(each.opcode.unit > op.VALU for each in run)


def export_pause(scene: Scene) -> bool:
    """gfx11.5 pauses after exports. wavec's own code does too, but the check has no rule for it."""
    return scene.function.chip.runs_on_gfx1150 and named(scene.last, "s_setprio")


def padded_image_address(scene: Scene) -> bool:
    """On gfx90a llc aligns a one-word image address by claiming the VGPR after it too."""
    return scene.function.chip.needs_aligned_vgprs and scene.next.opcode.unit == scene.last.opcode.unit == op.IMAGE


def loop_order(scene: Scene) -> bool:
    """llc pads the top of a loop before it knows of the fixes further down, which cover the way round already."""
    here = scene.site.original.position
    ends = [each.position for each in scene.after if 0 <= each.target <= here]
    code = [each for block in scene.function.blocks for each in block.instructions]
    return bool(ends) and any(is_fix(each, None) and here < each.position < max(ends) for each in code)


def shader_epilogue(scene: Scene) -> bool:
    """A shader runs off its end, which in machine code looks like unreachable code. wavec's own shaders wait."""
    end = scene.function.blocks[-1].label
    return scene.function.kind == KERNEL and (not scene.after or scene.next.target == end)


def lost_status_word(scene: Scene) -> bool:
    """gfx12's image loads have no `lwe` bit, but llc still waits for the word that it would write."""
    loads = any(each.opcode.unit == op.IMAGE for each in scene.before[:2])
    return (
        scene.function.chip.generation == 12 and loads and re.search(r"image.*i32 2, i32 \d+\)", scene.body) is not None
    )


def never_returns(scene: Scene) -> bool:
    """The wait at the start of a function that the check, seeing no return, takes for a kernel."""
    return not scene.before and scene.function.kind != CALLABLE


def fresh_vccz(scene: Scene) -> bool:
    """llc takes vccz for stale at the start of every block; we follow it across blocks."""
    return scene.function.chip.generation < 10 and branches_on_vcc(scene.next)


def vgpr_release(scene: Scene) -> bool:
    return named(scene.next, "s_sendmsg") and len(scene.after) > 1 and named(scene.after[1], "s_endpgm")


WAIT_CLASSES: tuple[Callable[[Scene], bool], ...] = (
    never_returns,
    shader_epilogue,
    call_arguments,
    load_into_lds,
    ordered_overwrite,
    memory_model,
    inline_assembly,
    already_complete,
    lost_status_word,
    fresh_vccz,
)
FIX_CLASSES: tuple[Callable[[Scene], bool], ...] = (
    vgpr_release,
    shader_epilogue,
    carry_in,
    packed_result,
    load_before_dpp,
    trap_register,
    eager_mask_wait,
    old_value_of_dpp,
    drained_by_scalar_read,
    fresh_vccz,
    inline_assembly,
    covered_by_other_fix,
    run_already_broken,
    long_run,
    export_pause,
    padded_image_address,
    loop_order,
)


def explain(function: MachineFunction, site: Site, source: str) -> str:
    """The name of the first class that fits, or nothing."""
    code = [instruction for block in function.blocks for instruction in block.instructions]
    at = code.index(site.original)

    def working(instructions: list[Instruction]) -> list[Instruction]:
        idle = ("s_delay_alu", "s_clause")
        kept = [i for i in instructions if counters.wait_of(i, function.chip) == counters.NOT_A_WAIT]
        return [i for i in kept if not is_fix(i, None) and i.opcode.name not in idle]

    scene = Scene(function, site, source, working(code[:at][::-1]), working(code[at + 1 :]))
    classes = WAIT_CLASSES if site.group == WAITS else FIX_CLASSES
    return next((each.__name__.replace("_", " ") for each in classes if each(scene)), "")
