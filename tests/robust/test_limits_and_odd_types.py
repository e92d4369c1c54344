"""Valid or not, IR is compiled or refused at a place. It never causes an internal error or grows without bound."""

import pytest
from support import checked, kernel

import wavec
from wavec.optimise import builder, inline
from wavec.reader.intrinsics import find_intrinsic
from wavec.reader.overloads import KINDS


def refusal(source):
    with pytest.raises(wavec.CompileError) as caught:
        wavec.compile(source, "gfx1100").object()
    return caught.value


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("%v = load [2000000000 x {}], ptr addrspace(1) %in", "members"),
        ("store [2000000000 x i8] zeroinitializer, ptr addrspace(1) %out", "at most 65536 bytes"),
        ("call void @k(ptr addrspace(5) byval([2000000000 x i32]) poison)", "at most 65536 bytes"),
        ("%v = load " + "[1 x " * 200_000 + "i8" + "]" * 200_000 + ", ptr null", "at most 64 deep"),
        ("%v = call i32 @llvm.lround(i32 %x)", "argument 1 of llvm.lround cannot have type i32"),
        ("%v = call {i32, i32} @llvm.sadd.with.overflow(i32 %x, i32 %n)", "does not return"),
        ("%v = call i16 @llvm.vector.reduce.add(<2 x i32> poison)", "does not return i16"),
        ("%v = call <2 x i8> @llvm.masked.load(ptr null, <3 x i1> poison, <2 x i8> poison)", "argument 2"),
        ("%v = call bfloat @llvm.amdgcn.rcp(bfloat 1.0)", "does not return bfloat"),
        (
            "%v = call ptr @llvm.amdgcn.make.buffer.rsrc(ptr null, i16 0, i64 0, i32 0) store ptr %v, ptr %v",
            "from ptr to ptr is not supported",
        ),
        ("%v = call {} @llvm.amdgcn.readfirstlane({} poison)", "does not return"),
        ("call label null()", "label cannot be passed or returned"),
        ("call void null(token poison)", "token cannot be passed or returned"),
        (
            "%u = load <999 x float>, ptr null %v = frem <999 x float> %u, %u store <999 x float> %v, ptr null",
            "a branch for each element",
        ),
        ("call void @llvm.memset(i32 %x, i8 0, i32 %n, i1 false)", "argument 1"),
    ],
    ids=lambda text: text[:40],
)
def test_a_line_is_refused_at_its_place(line, message):
    error = refusal(kernel(line + "\nret void"))
    assert message in error.message
    assert error.source_line == line


@pytest.mark.parametrize(
    ("variable", "message"),
    [
        ("constant [2000000000 x i8] zeroinitializer", "at most 256 MiB"),
        ("global {i8, [100000000000 x i8]} {i8 1, [100000000000 x i8] zeroinitializer}", "at most 256 MiB"),
        ("global {[1000000000 x i8], i8} {[1000000000 x i8] zeroinitializer, i8 1}", "first 256 MiB"),
        ("global i8 1, align 4294967296", "alignment"),
    ],
)
def test_giant_variables_are_refused(variable, message):
    error = refusal(f"\n@g = addrspace(1) {variable}")
    assert (message in error.message, error.line) == (True, 2)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("!0 = !{i32 0, i32 4}\n!0 = !{i32 0, i32 64}", "!0 is defined twice"),
        ("%t = type {i8}\n%t = type {i32}", "%t is defined twice"),
        ("%t = type opaque\ndefine void @f(%t %x) { ret void }", "cannot be passed"),
        (
            '\ndefine i8 @f(ptr addrspace(6) %p) "amdgpu-32bit-address-high-bits"="x" {\n'
            "%x = load i8, ptr addrspace(6) %p ret i8 %x }",
            "takes numbers",
        ),
    ],
)
def test_a_definition_is_refused_at_its_place(source, message):
    error = refusal(source)
    assert (message in error.message, error.line) == (True, 2)


def test_an_empty_alloca_has_an_address():
    source = "define void @f() { %a = alloca {}, addrspace(5) store volatile i8 0, ptr addrspace(5) %a ret void }"
    assert "scratch_store_b8" in wavec.compile(source, "gfx1100", verify=True).assembly()


def test_a_giant_variable_of_zeros_takes_no_room_in_the_object():
    assert len(wavec.compile("@g = addrspace(1) global [2000000000 x i8] zeroinitializer").object()) < 4096


@pytest.mark.skipif(not builder.__file__.endswith(".py"), reason="the compiled build fixes its constants")
def test_growth_is_bounded(monkeypatch):
    monkeypatch.setattr(builder, "MAX_OPERATIONS", 2000)
    monkeypatch.setattr(inline, "_COPIES_FOR_ANY_MODULE", 0)
    product = "%v = load i2048, ptr addrspace(1) %in\n%w = mul i2048 %v, %v\nstore i2048 %w, ptr addrspace(1) %out"
    assert refusal(kernel(product + "\nret void")).source_line.startswith("%w = mul")
    doubling = "".join(
        f"define internal void @f{n}() alwaysinline {{ call void @f{n + 1}()\ncall void @f{n + 1}()\nret void }}\n"
        for n in range(40)
    )
    source = doubling + "declare void @f40()\n" + kernel("call void @f0()\nret void")
    assert len(wavec.compile(source, "gfx1100").object()) < 1 << 20


@pytest.mark.parametrize("mcpu", ["gfx803", "gfx1100"])
def test_a_constant_private_address_needs_no_frame(mcpu):
    program = wavec.compile(kernel("store volatile i32 %x, ptr addrspace(5) null\nret void"), mcpu, verify=True)
    assert "store" in program.assembly()


def test_a_chip_without_flat_instructions_sets_up_no_flat_scratch():
    body = """
    %flat = addrspacecast ptr addrspace(1) %in to ptr
    %is = call i1 @llvm.amdgcn.is.private(ptr %flat)
    store i1 %is, ptr addrspace(1) %out
    ret void"""
    checked(kernel(body), "gfx600")


def test_kinds_are_given_for_real_intrinsics_and_their_operands():
    for name, kinds in KINDS.items():
        intrinsic = find_intrinsic("llvm." + name)
        assert intrinsic.name == name
        assert len(kinds) <= len(intrinsic.results + intrinsic.params)
