"""Random machine code for llc to add its waits and fixes to. It reaches rules that compiled code seldom meets.

The instructions come from llc's machine IR for the input files. They are shuffled and crowded into few registers.
"""

import random
import re
from collections import defaultdict

from calibration.llc import run_llc

LAST_PASSES = "si-insert-waitcnts"
FUNCTIONS_IN_A_FILE = 50
BLOCKS = 3
LONGEST_BLOCK = 9

INSTRUCTION = re.compile(r"^ {4,6}((?:\S.* = )?(?:[a-z-]+ )*((?:[SV]|DS|FLAT|GLOBAL|SCRATCH|BUFFER)_\w+).*)$", re.M)
UNWANTED = re.compile(
    r"BRANCH|SETPC|SWAPPC|GETPC|ENDPGM|WAIT|S_NOP|S_CLAUSE|TRAP|GPR_IDX|MOVREL|PSEUDO|_LDS_|GWS|WBL2|DUAL|ORDERED|[@%&{]|target-"
)
NOISE = re.compile(r" :: .*|, debug-\w+ .*|\b(killed|renamable|undef|dead|internal) |, implicit(-def)? \$[vas]gpr\w+")
REGISTERS = re.compile(r"\$([vas])gpr\d+((?:_[vas]gpr\d+)*)")
BRANCHES = ("S_CBRANCH_SCC1 %bb.{}, implicit $scc", "S_CBRANCH_VCCNZ %bb.{}, implicit $vcc")
# llc makes these only in a later pass, or not at all.
COMPARE_TO_EXEC = "V_CMPX_EQ_U32_e32 $vgpr0, $vgpr1, implicit-def $vcc, implicit-def $exec, implicit $exec"
COMPARE_TO_EXEC_ALONE = "V_CMPX_EQ_U32_nosdst_e32 $vgpr0, $vgpr1, implicit-def $exec, implicit $exec"
SCALAR_EXTRAS = (
    "$sgpr0 = S_GETREG_B32 1, implicit $mode",
    "S_SETREG_B32 $sgpr0, 1, implicit-def $mode, implicit $mode",
)
# Families with hazards of their own come up as often as all the others together.
FAVOURITES = re.compile(r"MFMA|WMMA|SWMMAC|ACCVGPR|LANE|DOT|_dpp|_sdwa|CMP|CNDMASK|ADDC|DIV_FMAS|RCP|REG_B32|\$exec")


def harvest(texts: list[str], mcpu: str, features: str) -> list[list[str]]:
    """Instructions in llc's syntax, grouped by the first two parts of their names."""
    families: dict[str, dict[str, str]] = defaultdict(dict)
    extras = [COMPARE_TO_EXEC_ALONE if mcpu.startswith("gfx1") else COMPARE_TO_EXEC, *SCALAR_EXTRAS]
    compilable = [text for text in texts if run_llc(text, mcpu, features, "-filetype=obj")]
    listings = [run_llc(text, mcpu, features, f"-stop-before={LAST_PASSES}").decode() for text in compilable]
    for listing in ["".join(f"    {extra}\n" for extra in extras), *listings]:
        for line, name in INSTRUCTION.findall(listing):
            line = re.sub(r"(implicit\S* \$vcc)_lo", r"\1", NOISE.sub("", line))
            if not UNWANTED.search(line):
                families["_".join(name.split("_")[:2])].setdefault(re.sub(r"\d*(gpr|, -?)\d+", "", line), line)
    return [list(shapes.values()) for shapes in families.values()]


def crowded(line: str, chance: random.Random) -> str:
    """The instruction on other, low registers. Operands that were the same stay so."""
    moved: dict[str, str] = {}

    def move(match: re.Match[str]) -> str:
        bank, size = match[1], 1 + match[2].count("_")
        first = chance.randrange(4) if size == 1 else chance.randrange(2) * (2 if size == 2 else 4)
        return moved.setdefault(match[0], "$" + "_".join(f"{bank}gpr{first + n}" for n in range(size)))

    return REGISTERS.sub(move, line)


def probe_function(name: str, families: list[list[str]], favourites: list[list[str]], chance: random.Random) -> str:
    lines = ["---", f"name: {name}", "machineFunctionInfo:", "  isEntryFunction: true", "body: |"]
    cast = [chance.choice(chance.choice(chance.choice((families, favourites)))) for _ in range(8)]
    straight = any("MFMA" in line for line in cast)  # where paths join, llc can take the wrong one's MFMA for the last
    for block in range(BLOCKS):
        lines.append(f"  bb.{block}:")
        lines += ["    " + crowded(chance.choice(cast), chance) for _ in range(chance.randint(1, LONGEST_BLOCK))]
        if block == BLOCKS - 1:
            lines.append("    S_ENDPGM 0")
        elif chance.random() < 0.5 and not straight:
            lines.append("    " + chance.choice(BRANCHES).format(2 - block))  # a skip, or a loop
    return "\n".join([*lines, "...", ""])


def probe_objects(texts: list[str], mcpu: str, features: str, count: int) -> list[bytes]:
    """Object files with about `count` functions in all."""
    families = harvest(texts, mcpu, features)
    favourites = [chosen for family in families if (chosen := list(filter(FAVOURITES.search, family)))]
    flags = ("-x=mir", f"-start-before={LAST_PASSES}", "-filetype=obj")
    objects = []
    for seed in range(count // FUNCTIONS_IN_A_FILE):
        chance = random.Random(seed)
        names = [f"p{seed}_{n}" for n in range(FUNCTIONS_IN_A_FILE)]
        kernels = "".join(f"  define amdgpu_kernel void @{name}() {{ ret void }}\n" for name in names)
        functions = "".join(probe_function(name, families, favourites, chance) for name in names)
        objects.append(run_llc(f"--- |\n{kernels}...\n{functions}", mcpu, features, *flags))
    return objects
