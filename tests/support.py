"""What the tests of the compiler share: compile with every verifier on, list the instructions, and run the result."""

import re
import subprocess
from collections import Counter
from functools import cache

import wavec

HSA = "amdgcn-amd-amdhsa"
GENERATIONS = ["gfx600", "gfx700", "gfx803", "gfx900", "gfx90a", "gfx942", "gfx1010", "gfx1030", "gfx1100", "gfx1201"]

_INSTRUCTION = re.compile(r"^\t([a-z]\w+)(.*)", re.M)
_BOOKKEEPING = ("s_wait", "s_nop", "s_delay_alu", "s_clause", "s_setpc", "s_endpgm", "s_sendmsg")


def instructions(program):
    """The lines of code that do the work. Each half of a dual-issue pair is given as its plain opcode."""
    text = program.assembly().replace(" :: ", "\n\t").replace("v_dual_", "v_")
    return [name + operands for name, operands in _INSTRUCTION.findall(text) if not name.startswith(_BOOKKEEPING)]


def opcodes(program):
    """How often each mnemonic is used, without `_e32` and `_e64`."""
    return Counter(re.sub("_e(32|64)$", "", line.split()[0]) for line in instructions(program))


def checked(source, mcpu, block=None, grid=None, trials=2, **options):
    """The compiled program, once it has given the results that the IR asks for."""
    program = wavec.compile(source, mcpu=mcpu, verify=True, **options)
    report = wavec.check(source, mcpu=mcpu, against=program, block=block, grid=grid, trials=trials, **options)
    assert report, f"{report}\n{program.assembly()}"
    return program


def tool(*command, stdin=b""):
    done = subprocess.run([str(word) for word in command], input=stdin, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


@cache
def by_llc(source, mcpu, triple=HSA, kind="obj", flags=()):
    return tool("llc-22", f"-mtriple={triple}", f"-mcpu={mcpu}", f"-filetype={kind}", *flags, stdin=source.encode())


def llvm_mc(assembly, mcpu, features="", triple=HSA):
    flags = [f"-triple={triple}", f"-mcpu={mcpu}", f"-mattr={features}", "-filetype=obj"]
    return tool("llvm-mc-22", *flags, stdin=assembly.encode())


def assembly_kernel(body, **settings):
    """The kernel k, with its arguments' address in s[0:1]. A `;` ends a line of the body."""
    code = [".text", ".p2align 8", ".globl k", ".type k,@function", "k:", *body.split(";"), "s_endpgm", ".size k, .-k"]
    given = [f".amdhsa_{name} {value}" for name, value in {"user_sgpr_kernarg_segment_ptr": 1, **settings}.items()]
    return "\n".join([*code, ".rodata", ".p2align 6", ".amdhsa_kernel k", *given, ".end_amdhsa_kernel\n"])


def kernel(body, attributes=""):
    """A kernel of one workgroup of 64. It has %lane, a word %x for each lane, a uniform %n, and a place %out."""
    return f"""
define amdgpu_kernel void @k(ptr addrspace(1) %outs, ptr addrspace(1) %ins, i32 %n) #0 {{
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %in = getelementptr i32, ptr addrspace(1) %ins, i32 %lane
  %out = getelementptr i32, ptr addrspace(1) %outs, i32 %lane
  %x = load i32, ptr addrspace(1) %in
{body}
}}
attributes #0 = {{ "amdgpu-flat-work-group-size"="64,64" {attributes} }}
"""
