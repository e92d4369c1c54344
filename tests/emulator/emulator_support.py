"""Small kernels built by LLVM, so that the emulator is judged apart from wavec's own encoder."""

import numpy as np
from support import HSA, assembly_kernel, by_llc, llvm_mc

from wavec.emulator import run

GENERATIONS = ["gfx600", "gfx700", "gfx803", "gfx900", "gfx942", "gfx1010", "gfx1100", "gfx1201"]

# The body finds the two buffers in s[4:5] and s[6:7], the lane in v0, four times that in v7, and its input in v1.
# It leaves its result in v1.
FRAME = """
  s_load_dwordx4 s[4:7], s[0:1], 0
  v_lshlrev_b32 v7, 2, v0
  WAIT
  global_load_dword v1, v7, s[6:7]
  WAIT
{body}
  s_nop 7
  global_store_dword v7, v1, s[4:5]
"""


def llc(source, mcpu, *flags, triple=HSA):
    return by_llc(source, mcpu, triple, flags=flags)


def assemble(text, mcpu, wave64=False):
    wait = "s_wait_kmcnt 0\ns_wait_loadcnt_dscnt 0" if mcpu.startswith("gfx12") else "s_waitcnt 0"
    return llvm_mc(text.replace("WAIT", wait), mcpu, "+wavefrontsize64" if wave64 else "")


def kernel(body, mcpu, wave64=False):
    settings = {"next_free_vgpr": 16, "next_free_sgpr": 24, "kernarg_size": 16}
    settings |= {"group_segment_fixed_size": 512, "private_segment_fixed_size": 16}
    if mcpu in ("gfx90a", "gfx942", "gfx950"):
        settings["accum_offset"] = 16
    if mcpu in ("gfx942", "gfx950") or mcpu.startswith(("gfx11", "gfx12")):
        settings["enable_private_segment"] = 1
    return assemble(assembly_kernel(FRAME.format(body=body), **settings), mcpu, wave64)


def run_body(body, mcpu, values, wave64=False, **options):
    """One work-item for each value. Returns what each left in v1."""
    values = np.array(values).astype(np.uint32)
    out = np.zeros_like(values)
    run(kernel(body, mcpu, wave64), "k", 1, len(values), [out, values], **options)
    return out.tolist()
