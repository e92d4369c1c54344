"""Invalid and unsupported input gets a CompileError at the right place."""

import random
import re
from pathlib import Path

import pytest

from wavec.errors import CompileError
from wavec.ir.printer import print_module
from wavec.ir.verifier import verify_function
from wavec.reader import read_module

EVERYTHING = Path(__file__).with_name("everything.ll").read_bytes()


def refusal(text):
    with pytest.raises(CompileError) as caught:
        read_module(text)
    return caught.value


def assert_refused_at_caret(text, message):
    error = refusal(text.replace("^", "").encode())
    assert message in error.message
    assert error.position == text.index("^")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%a = add i32 ^%nowhere, 1", "unknown value %nowhere"),
        ("%a = add i64 ^%x, 1", "%x has type i32, but is used as i64"),
        ("%a = add i64 ^%b, 1\n%b = add i32 1, 1", "%b has type i32"),
        ("^%a = add i32 %b, 1\n%b = add i32 1, 1", "%b is used where"),
        ("^%a = add i32 %a, 1", "%a is used where"),
        ("%a = bitcast i32 ^%a to i32", "before its definition"),
        ("br i1 %c, label %t, label %e\nt: %a = add i32 1, 1\nbr label %e\ne: ^%b = add i32 %a, 1", "%a is used where"),
        ("br i1 %c, label %t, label %e\nt: br label %e\ne: ^%p = phi i32 [1, %t]", "predecessor %entry"),
        ("br label %e\ne: ^%p = phi i32 [1, %entry], [2, %e]", "2 values, but 1 edges"),
        ("br i1 %c, label %e, label %e\ne: ^%p = phi i32 [1, %entry], [2, %entry]", "two values for %entry"),
        ("br label %e\ne: %a = add i32 1, 1\n^%p = phi i32 [1, %entry]", "must come before"),
        ("^%x = add i32 1, 1", "defined twice"),
        ("br label ^%missing\ne:", "unknown block %missing"),
        ("^br label %entry\ne:", "entry block"),
        ("%a = add i32 1, 1\n^e:", "does not end with"),
        ("^%a = fadd i32 %x, %x", "fadd cannot take (i32, i32)"),
        ("^%a = zext i32 %x to i16", "zext cannot take"),
        ("^%a = bitcast i32 %x to double", "bitcast cannot take"),
        ("^%a = load i32, i32 %x", "load cannot take"),
        ("^%a = extractvalue { i32 } undef, 1", "extractvalue cannot take"),
        ("^%a = shufflevector <2 x i8> undef, <2 x i8> undef, <1 x i32> <i32 4>", "shuffle cannot take"),
        ("^%a = getelementptr { i32 }, ptr null, i32 0, i32 %x", "no such field"),
        ("^switch i32 %x, label %e [i32 1, label %e i32 1, label %e]\ne:", "switch cannot take"),
        ("%a = fadd float ^1, 2.0", "expected a value of type float"),
        ("%a = load i32, ptr null, align ^3", "power of two"),
        ("ret ^i32 0\ne:", "returns void"),
        ("^%a = store i32 0, ptr null", "no value"),
        ("store i32 0, ptr ^@missing", "unknown symbol @missing"),
        ("%a = load i32, ptr null, !range ^!7", "unknown metadata !7"),
        ("%a = call i64 ^@llvm.amdgcn.workitem.id.x()", "does not return i64"),
        ("%a = call float ^@llvm.fma.f32(float 1.0)", "takes 3 arguments"),
        ("%a = call i32 ^@llvm.umin.i32(i32 1, i64 1)", "argument 2"),
        ("^%a = call i32 @llvm.sqrt.i32(i32 1)", "sqrt cannot take"),
        ("call void ^@llvm.amdgcn.s.sleep(i32 %x)", "must be a constant"),
        ("call void ^@llvm.nvvm.barrier0()", "unknown intrinsic llvm.nvvm.barrier0"),
        ("^invoke void @f() to label %a unwind label %b", "invoke is not supported"),
        ("%a = ^va_arg ptr null, i32", "va_arg is not supported"),
        ("%a = fneg ^fp128 undef", "fp128 is not supported"),
        ("%a = freeze <^2000000000 x i32> undef", "at most 4096"),
        ("%a = freeze ^i8388607 undef", "1 to 8192 bits"),
        ("^%a = load [100000000 x i32], ptr null", "at most 65536 bytes"),
    ],
)
def test_faults_in_a_function(body, message):
    assert_refused_at_caret(f"define void @f(i32 %x, i1 %c) {{\nentry:\n{body}\nret void\n}}\n", message)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('target triple = ^"x86_64-pc-linux-gnu"', "x86_64"),
        ("^#include <stdio.h>\nint main() {}", "C, C++ or OpenCL source"),
        ("^__kernel void f() {}", "C, C++ or OpenCL source"),
        ("\t^.text\n", "assembly"),
        ("^\x7fELF\2\1", "an ELF object"),
        ("declare void @f()\ndeclare void ^@f()", "defined twice"),
        ("^define amdgpu_kernel i32 @f() { ret i32 0 }", "must return void"),
        ("@a = alias i8, ptr ^@a", "cycle"),
        ("%t = type { ^%t }", "with a size"),
        ("@g = global [2 x i8] ^[i8 1]", "aggregate cannot take"),
        ('@g = global [1 x i8] c^"a', "ends inside this string"),
        ("define void @f() {\n  ret void^\n", "the file ends here"),
    ],
)
def test_faults_in_a_module(text, message):
    assert_refused_at_caret(text, message)


def test_bitcode_is_named():
    assert "LLVM bitcode" in refusal(b"BC\xc0\xde\x35\x14\0\0").message


@pytest.mark.parametrize(
    "text",
    [
        "@g = external global " + "[1 x " * 200_000 + "i8" + "]" * 200_000,
        "@g = global i64 " + "add (i64 1, i64 " * 200_000,
        "%t0 = type i8\n" + "".join(f"%t{n + 1} = type {{ %t{n} }}\n" for n in range(2000)),
        "%t0 = type {}\n" + "".join(f"%t{n + 1} = type {{ %t{n}, %t{n} }}\n" for n in range(60)),
        "@g = global i64 " + "9" * 100_000,
    ],
    ids=["deep type", "deep constant", "deep named type", "doubling type", "long number"],
)
def test_limits(text):
    assert "at most" in refusal(text.encode()).message


def test_a_function_cut_short_anywhere_is_refused():
    start, end = EVERYTHING.index(b"define amdgpu_kernel"), EVERYTHING.index(b"}\n\ndeclare")
    for length in range(start + 1, end, 7):
        assert refusal(EVERYTHING[:length]).position <= length


def test_damaged_input_is_refused_or_gives_valid_ir():
    rng = random.Random(2)
    tokens = re.findall(rb"[\w.%@!#-]+|\s+|.", EVERYTHING)
    accepted = 0
    for _ in range(1200):
        damaged = tokens.copy()
        damaged[rng.randrange(len(tokens))] = rng.choice(
            [rng.choice(tokens), rng.choice(tokens), rng.randbytes(1), b""]
        )
        try:
            module = read_module(b"".join(damaged))
        except CompileError:
            continue
        accepted += 1
        print_module(module)
        for function in module.functions.values():
            verify_function(function)
    assert 0 < accepted < 600
