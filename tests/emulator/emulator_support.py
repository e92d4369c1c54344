"""Small kernels built by LLVM, so that the emulator is judged apart from wavec's own encoder."""

import subprocess
from functools import cache

import numpy as np

from wavec.emulator import run

HSA = "amdgcn-amd-amdhsa"
GENERATIONS = ["gfx600", "gfx700", "gfx803", "gfx900", "gfx942", "gfx1010", "gfx1100", "gfx1201"]

# The body finds the two buffers in s[4:5] and s[6:7], the lane in v0, four times that in v7, and its input in v1.
# It leaves its result in v1.
TEMPLATE = """
.text
.p2align 8
.globl k
.type k,@function
k:
  s_load_dwordx4 s[4:7], s[0:1], 0
  v_lshlrev_b32 v7, 2, v0
  WAIT
  global_load_dword v1, v7, s[6:7]
  WAIT
{body}
  s_nop 7
  global_store_dword v7, v1, s[4:5]
  s_endpgm
.size k, .-k
.rodata
.p2align 6
.amdhsa_kernel k
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_kernarg_size 16
  .amdhsa_next_free_vgpr 16
  .amdhsa_next_free_sgpr 24
  .amdhsa_group_segment_fixed_size 512
  .amdhsa_private_segment_fixed_size 16
  {settings}
.end_amdhsa_kernel
"""


def tool(*command, text):
    done = subprocess.run([*command, "-filetype=obj", "-o", "-"], input=text.encode(), capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


@cache
def llc(source, mcpu, *flags, triple=HSA):
    return tool("llc-22", f"-mtriple={triple}", f"-mcpu={mcpu}", *flags, text=source)


def assemble(text, mcpu, wave64=False):
    wait = "s_wait_kmcnt 0\ns_wait_loadcnt_dscnt 0" if mcpu.startswith("gfx12") else "s_waitcnt 0"
    flags = ["-mattr=+wavefrontsize64"] if wave64 else []
    return tool("llvm-mc-22", f"-triple={HSA}", f"-mcpu={mcpu}", *flags, text=text.replace("WAIT", wait))


def kernel(body, mcpu, wave64=False):
    settings = ".amdhsa_accum_offset 16" if mcpu in ("gfx90a", "gfx942", "gfx950") else ""
    if mcpu in ("gfx942", "gfx950") or mcpu.startswith(("gfx11", "gfx12")):
        settings += "\n.amdhsa_enable_private_segment 1"
    return assemble(TEMPLATE.format(body=body.replace(";", "\n"), settings=settings), mcpu, wave64)


def run_body(body, mcpu, values, wave64=False, **options):
    """One work-item for each value. Returns what each left in v1."""
    values = np.array(values).astype(np.uint32)
    out = np.zeros_like(values)
    run(kernel(body, mcpu, wave64), "k", 1, len(values), [out, values], **options)
    return out.tolist()
