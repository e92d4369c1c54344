"""Calls give the results that the IR asks for, also where llc has compiled one of the two sides."""

import re

import numpy as np
import pytest
from support import by_llc, checked, kernel

import wavec

CHIPS = ["gfx700", "gfx900", "gfx942", "gfx1030", "gfx1100", "gfx1201"]
WIDE = "<40 x i32>"


def fold(vector, count):
    """IR that leaves in %folded a number that depends on the place of each element."""
    lines = ["%f0 = add i32 0, 0"]
    for n in range(count):
        lines += [f"%e{n} = extractelement <{count} x i32> {vector}, i32 {n}", f"%m{n} = mul i32 %f{n}, 31"]
        lines.append(f"%f{n + 1} = add i32 %m{n}, %e{n}")
    return "\n".join([*lines, f"%folded = add i32 %f{count}, 0"])


def spread(scalar, count):
    """IR that leaves in %spread a vector of different multiples."""
    type = f"<{count} x i32>"
    return f"""%one = insertelement {type} poison, i32 {scalar}, i32 0
  %all = shufflevector {type} %one, {type} poison, {type} zeroinitializer
  %spread = mul {type} %all, <{", ".join(f"i32 {2 * n + 3}" for n in range(count))}>"""


# The callee's head and body, and the part of the kernel that leaves its result in %r.
CASES = {
    "narrow": (
        "signext i16 @f(i8 signext %a, i1 zeroext %b, i64 %c, <3 x i16> %d)",
        """%w = sext i8 %a to i16
  %h = lshr i64 %c, 32
  %t = trunc i64 %h to i16
  %e = extractelement <3 x i16> %d, i32 2
  %s = select i1 %b, i16 %w, i16 %t
  %u = sub i16 %s, %e
  ret i16 %u""",
        """%a = trunc i32 %x to i8
  %b = trunc i32 %lane to i1
  %z = zext i32 %x to i64
  %c = shl i64 %z, 20
  %v = call signext i16 @f(i8 signext %a, i1 zeroext %b, i64 %c, <3 x i16> <i16 1, i16 2, i16 300>)
  %r = sext i16 %v to i32""",
    ),
    "stack arguments": (
        f"i32 @f({WIDE} %v)",
        fold("%v", 40) + "\nret i32 %folded",
        spread("%x", 40) + f"\n%r = call i32 @f({WIDE} %spread)",
    ),
    "large result": (
        f"{WIDE} @f(i32 %a)",
        spread("%a", 40) + f"\nret {WIDE} %spread",
        f"%v = call {WIDE} @f(i32 %x)\n" + fold("%v", 40) + "\n%r = add i32 %folded, %x",
    ),
    "inreg": (
        "i32 @f(<20 x i32> inreg %v, i32 %a)",
        fold("%v", 20) + "\n%s = xor i32 %folded, %a\nret i32 %s",
        spread("%n", 20) + "\n%r = call i32 @f(<20 x i32> inreg %spread, i32 %x)",
    ),
    "graphics": (
        "amdgpu_gfx i32 @f(i32 inreg %a, i1 %b, <33 x i32> %v)",
        fold("%v", 33) + "\n%s = select i1 %b, i32 %folded, i32 %a\nret i32 %s",
        spread("%x", 33)
        + "\n%b = trunc i32 %lane to i1\n%v = call amdgpu_gfx i32 @f(i32 inreg %n, i1 %b, <33 x i32> %spread)\n"
        + "%r = add i32 %v, %n",
    ),
    "byval and sret": (
        "void @f(ptr addrspace(5) sret(i32) %to, ptr addrspace(5) byval([5 x i32]) %p, i32 %i)",
        """%q = getelementptr i32, ptr addrspace(5) %p, i32 %i
  %v = load i32, ptr addrspace(5) %q
  store volatile i32 0, ptr addrspace(5) %q
  store i32 %v, ptr addrspace(5) %to
  ret void""",
        """%to = alloca i32, addrspace(5)
  %p = alloca [5 x i32], addrspace(5)
  store [5 x i32] [i32 1, i32 2, i32 3, i32 4, i32 5], ptr addrspace(5) %p
  %i = urem i32 %x, 5
  call void @f(ptr addrspace(5) sret(i32) %to, ptr addrspace(5) byval([5 x i32]) %p, i32 %i)
  %q = getelementptr i32, ptr addrspace(5) %p, i32 %i
  %kept = load i32, ptr addrspace(5) %q
  %got = load i32, ptr addrspace(5) %to
  %r = mul i32 %kept, %got""",
    ),
    "inputs": (
        "i32 @f()",
        """%id = call i32 @llvm.amdgcn.workitem.id.x()
  %group = call i32 @llvm.amdgcn.workgroup.id.y()
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %count = load i32, ptr addrspace(4) %hidden
  %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
  %place = getelementptr i8, ptr addrspace(4) %packet, i32 12
  %size = load i32, ptr addrspace(4) %place
  %a = add i32 %id, %group
  %b = add i32 %count, %size
  %c = mul i32 %a, %b
  ret i32 %c""",
        "%r = call i32 @f()",
    ),
    "recursion": (
        "i32 @f(i32 %a)",
        """%small = icmp ult i32 %a, 2
  br i1 %small, label %leaf, label %inner
leaf:
  ret i32 %a
inner:
  %b = sub i32 %a, 1
  %c = sub i32 %a, 2
  %d = call i32 @f(i32 %b)
  %e = tail call i32 @f(i32 %c)
  %s = add i32 %d, %e
  ret i32 %s""",
        "%a = urem i32 %x, 6\n%r = call i32 @f(i32 %a)",
    ),
    "dynamic alloca": (
        "i32 @f(i32 inreg %count, i32 %a)",
        """%p = alloca i32, i32 %count, align 32, addrspace(5)
  store volatile i32 %a, ptr addrspace(5) %p
  %q = alloca i32, i32 %count, addrspace(5)
  store volatile i32 9, ptr addrspace(5) %q
  %v = load volatile i32, ptr addrspace(5) %p
  ret i32 %v""",
        """%low = and i32 %n, 7
  %count = add i32 %low, 1
  %p = alloca i32, i32 %count, addrspace(5)
  store volatile i32 %lane, ptr addrspace(5) %p
  %v = call i32 @f(i32 inreg %count, i32 %x)
  %w = load volatile i32, ptr addrspace(5) %p
  %r = add i32 %v, %w""",
    ),
}
STORE = "\nstore i32 %r, ptr addrspace(1) %out\nret void"


def sides(case):
    head, body, use = CASES[case]
    return kernel(use + STORE), f"define {head} noinline {{\n{body}\n}}\n", f"declare {head}\n"


@pytest.mark.parametrize("mcpu", CHIPS)
@pytest.mark.parametrize("case", CASES)
def test_within_a_module(case, mcpu):
    caller, callee, _ = sides(case)
    assert "s_swappc" in checked(caller + callee, mcpu, trials=1).assembly()


# llc gives a kernel that calls out of its module the registers of the hungriest function in that module.
HUNGRY = 'define void @hungry() {\ncall void asm sideeffect "", "~{s95},~{v127}"()\nret void\n}\n'


def result_of(objects, **options):
    outs = np.zeros(64, np.uint32)
    wavec.run(objects, "k", (1,), (64,), [outs, np.arange(64, dtype=np.uint32) * 77777, np.int32(3)], **options)
    return outs.tolist()


@pytest.mark.llvm
@pytest.mark.parametrize("mcpu", ["gfx900", "gfx1201"])
@pytest.mark.parametrize("case", [case for case in CASES if case != "graphics"])  # llc refuses that for HSA
def test_with_a_side_that_llc_compiled(case, mcpu):
    caller, callee, declaration = sides(case)
    expected = result_of(wavec.compile(caller + callee, mcpu=mcpu))
    assert result_of([wavec.compile(caller + declaration, mcpu=mcpu), by_llc(callee, mcpu)]) == expected
    if mcpu == "gfx900" and case in ("inreg", "dynamic alloca"):
        return  # there llc's kernels do not even work with llc's functions
    assert result_of([by_llc(caller + declaration + HUNGRY, mcpu), wavec.compile(callee, mcpu=mcpu)]) == expected


@pytest.mark.llvm
@pytest.mark.parametrize("mcpu", ["gfx900", "gfx1201"])
def test_with_a_graphics_function_that_llc_compiled(mcpu):
    caller, callee, declaration = sides("graphics")
    objects = [wavec.compile(caller + declaration, mcpu=mcpu), by_llc(callee, mcpu, "amdgcn--amdpal")]
    assert result_of(objects) == result_of(wavec.compile(caller + callee, mcpu=mcpu))


POINTERS = """
@table = addrspace(4) constant [2 x ptr] [ptr @twice, ptr @square]
define internal i32 @twice(i32 %a) {
  %r = add i32 %a, %a
  ret i32 %r
}
define internal i32 @square(i32 %a) {
  %r = mul i32 %a, %a
  ret i32 %r
}
"""


@pytest.mark.parametrize("mcpu", CHIPS)
@pytest.mark.parametrize("chooser", ["%n", "%x"])
def test_only_a_divergent_callee_takes_a_loop(chooser, mcpu):
    body = f"""%i = and i32 {chooser}, 1
  %place = getelementptr ptr, ptr addrspace(4) @table, i32 %i
  %callee = load ptr, ptr addrspace(4) %place
  %r = call i32 %callee(i32 %x)"""
    program = checked(POINTERS + kernel(body + STORE), mcpu, trials=1)
    assert ("s_cbranch" in program.assembly()) == (chooser == "%x")


@pytest.mark.parametrize("mcpu", CHIPS)
def test_allocas_of_divergent_size_in_a_loop(mcpu):
    body = """br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %r, %loop ]
  %saved = call ptr addrspace(5) @llvm.stacksave.p5()
  %last = urem i32 %x, 23
  %count = add i32 %last, 1
  %p = alloca i32, i32 %count, addrspace(5)
  %q = alloca i32, addrspace(5)
  %end = getelementptr i32, ptr addrspace(5) %p, i32 %last
  store volatile i32 %x, ptr addrspace(5) %end
  store volatile i32 %i, ptr addrspace(5) %q
  %v = load volatile i32, ptr addrspace(5) %end
  call void @llvm.stackrestore.p5(ptr addrspace(5) %saved)
  %r = add i32 %sum, %v
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 40
  br i1 %more, label %loop, label %done
done:"""
    program = wavec.compile(kernel(body + STORE), mcpu=mcpu, verify=True)
    assert result_of(program, stack_size=256) == [40 * 77777 * lane for lane in range(64)]


@pytest.mark.parametrize("mcpu", CHIPS)
@pytest.mark.parametrize(
    ("before", "is_jump"),
    [
        ("%b = add i32 %a, 1", True),
        ("%b = call i32 @square(i32 %a)", True),
        ("%p = alloca i32, addrspace(5)\nstore volatile i32 %a, ptr addrspace(5) %p\n%b = add i32 %a, 1", False),
    ],
)
def test_a_last_call_is_a_jump_unless_the_frame_is_in_use(before, is_jump, mcpu):
    callees = POINTERS.replace(") {", ") noinline {")
    middle = f"define i32 @f(i32 %a) noinline {{\n{before}\n%r = call i32 @twice(i32 %b)\nret i32 %r\n}}\n"
    text = checked(callees + middle + kernel("%r = call i32 @f(i32 %x)" + STORE), mcpu, trials=1).assembly()
    last = re.search(r"\nf:.*?s_setpc_b64 (\S+)", text, re.S)[1]
    assert (last != "s[30:31]") == is_jump


def enabled_inputs(source):
    text = wavec.compile(source, mcpu="gfx942").assembly()
    return set(re.findall(r"\.amdhsa_(?:user|system)_sgpr_(\w+_(?:ptr|id|[xyz])) 1", text))


def test_only_the_inputs_that_a_callee_may_read_are_enabled():
    caller, callee, declaration = sides("inputs")
    assert enabled_inputs(caller + callee) == {"kernarg_segment_ptr", "dispatch_ptr", "workgroup_id_y"}
    unknown = enabled_inputs(caller + declaration)
    assert unknown - enabled_inputs(caller + 'declare i32 @f() "amdgpu-no-queue-ptr"') == {"queue_ptr"}
