"""What the reader makes of valid IR."""

import random
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest

from wavec.ir import ops, types
from wavec.ir.printer import print_module
from wavec.ir.verifier import verify_function
from wavec.reader import read_module

EVERYTHING = Path(__file__).with_name("everything.ll").read_bytes()


def values(body, params="", rest="", attributes=""):
    module = read_module(f"define void @f({params}) {attributes} {{\n{body}\nret void\n}}\n{rest}".encode())
    verify_function(module.functions["f"])
    return module.functions["f"].blocks[0].values[:-1]


def named(name, function="main"):
    blocks = read_module(EVERYTHING).functions[function].blocks
    return next(value for block in blocks for value in block.phis + block.values if value.name == name)


def bits(literal):
    return values(f"store {literal}, ptr null")[0].args[1].imm


def test_printed_ir_reads_back_the_same():
    printed = print_module(read_module(EVERYTHING))
    assert print_module(read_module(printed.encode())) == printed


@pytest.mark.llvm
def test_printed_ir_is_valid_for_llvm():
    printed = print_module(read_module(EVERYTHING)).encode()
    respelt = subprocess.run(["opt-22", "-S", "-passes=verify"], input=printed, capture_output=True, check=True).stdout
    assert read_module(respelt).functions.keys() == read_module(EVERYTHING).functions.keys()


@pytest.mark.parametrize(
    "saved",
    [
        EVERYTHING.replace(b"\n", b"\r\n"),
        b"\xef\xbb\xbf" + EVERYTHING,
        EVERYTHING.replace(b"  ", b"\t"),
        EVERYTHING.rstrip(),
        EVERYTHING.replace(b"\n", b' ; \x00\xff\xfe " {\n'),
    ],
    ids=["crlf", "bom", "tabs", "no last newline", "bytes in comments"],
)
def test_files_as_people_save_them(saved):
    assert print_module(read_module(saved)) == print_module(read_module(EVERYTHING))


def test_quoted_names():
    module = read_module(
        'define void @"größe\\20x"(i32 %"a b") {\n"é":\n  br label %"\\C3\\A9 "\n"é ":\n ret void }'.encode()
    )
    assert module.functions["größe x"].arguments[0].name == "a b"
    assert print_module(read_module(print_module(module).encode())) == print_module(module)


def test_unnamed_values_take_the_next_number():
    first, second = values("add i32 %0, 1\n%3 = add i32 %2, 1", "i32")
    assert second.args[0] is first


def test_module_level_facts():
    module = read_module(EVERYTHING)
    assert module.flags == {"amdhsa_code_object_version": "500", "opencl.ocl.version": "2,0"}
    assert module.functions["main"].metadata == {"reqd_work_group_size": ["64", "1", "1"]}
    assert module.functions["main"].attributes.get("amdgpu-flat-work-group-size") == "64,64"
    assert module.functions["helper"].params[1].pointee.size == 12
    assert module.variables["text"].initialiser.text == 'a"\xff\0'
    assert module.variables["dynamic"].initialiser is None
    assert list(module.functions) == ["helper", "main", "elsewhere"]


def test_instruction_facts():
    assert named("id").zeros == 0xFFFFFFC0
    assert (named("zeros").op, named("zeros").flags, len(named("zeros").args)) == (ops.CTLZ, ops.ZERO_POISON, 1)
    assert (named("more").op, named("more").args[0].name) == (ops.SLT, "next")
    assert named("old").flags == ops.MONOTONIC | ops.ACQUIRE | ops.RELEASE | ops.NOT_PRIVATE
    assert (named("r").args[0].text, named("r").flags) == ("helper", ops.READS)
    assert named("q", "helper").imm == 25
    assert named("mixed").indices == [5, -1]
    assert EVERYTHING[named("wide").position :].startswith(b"%wide = zext")


def test_phis_follow_the_order_of_predecessors():
    phi = named("last")
    assert [arg.op == ops.CONST for arg in phi.args] == [pred.name == "entry" for pred in phi.block.preds]


def test_getelementptr_becomes_one_step_for_each_variable_and_one_constant():
    steps = values("%q = getelementptr { i8, [5 x i32] }, ptr %p, i64 %i, i32 1, i16 -2", "ptr %p, i64 %i")
    assert [(step.op, step.imm) for step in steps] == [(ops.PTRADD, 24), (ops.PTRADD, 1)]
    assert steps[1].args[1].imm == (4 - 8) % 2**64


def test_a_constant_moved_past_a_variable_loses_inbounds():
    steps = values("%q = getelementptr inbounds { i64, [5 x i32] }, ptr %p, i64 0, i32 1, i64 %i", "ptr %p, i64 %i")
    assert [step.flags for step in steps] == [0, 0]


def test_typed_pointers_and_recursive_types():
    (load,) = values(
        "%q = bitcast %node addrspace(1)* %p to <4 x float> addrspace(1)*\n"
        "%v = load <4 x float>, <4 x float> addrspace(1)* %q",
        "%node addrspace(1)* %p, void (i32, ...)** %callback",
        "%node = type { i32, %node* }",
    )
    assert (load.args[0].op, load.args[0].type, load.imm) == (ops.ARGUMENT, types.pointer(1), 16)


def test_hints_and_debug_information_leave_nothing():
    assert not values(
        """call void @llvm.dbg.value(metadata i32 %x, metadata !1, metadata !DIExpression(DW_OP_deref)), !dbg !1
        #dbg_value(i32 %x, !1, !DIExpression(), !1)
        call void @llvm.assume(i1 true) [ "align"(ptr null, i64 4) ]
        %y = call i32 @llvm.expect.i32(i32 %x, i32 1)""",
        "i32 %x",
        '!1 = distinct !DILocation(line: 1,\n name: ")", flags: A | B)',
    )


@pytest.mark.parametrize(
    ("call", "name", "flags"),
    [
        ("void @llvm.amdgcn.s.barrier()", "amdgcn.s.barrier", ops.READS | ops.WRITES | ops.CONVERGENT),
        ("i32 @llvm.amdgcn.readfirstlane(i32 1)", "amdgcn.readfirstlane", ops.CONVERGENT),
        ("i32 @llvm.amdgcn.mul.i24.i32(i32 1, i32 2)", "amdgcn.mul.i24", 0),
        ("i32 @llvm.amdgcn.s.buffer.load.i32(<4 x i32> undef, i32 0, i32 0)", "amdgcn.s.buffer.load", 0),
        ("i32 @llvm.r600.read.tidig.x()", "amdgcn.workitem.id.x", 0),
        ("void @llvm.memset.p0i8.i64(i8* null, i8 0, i64 4, i32 4, i1 false)", "memset", ops.WRITES),
    ],
)
def test_undeclared_intrinsics(call, name, flags):
    (value,) = values(f"call {call}")
    assert (value.op, value.text, value.flags) == (ops.INTRINSIC, name, flags)


def test_old_atomic_intrinsics():
    (atomic,) = values("call i32 @llvm.amdgcn.atomic.inc.i32.p1(ptr addrspace(1) null, i32 9, i32 2, i32 0, i1 true)")
    assert (atomic.op, ops.ATOMIC_KINDS[atomic.indices[0]]) == (ops.ATOMIC, "uinc_wrap")
    assert atomic.flags & (ops.VOLATILE | ops.MONOTONIC | ops.ACQUIRE) == ops.VOLATILE | ops.MONOTONIC


def test_function_attributes_become_flags():
    group = 'attributes #0 = { "no-nans-fp-math"="true" "unsafe-fp-math"="false" }'
    assert values("fadd float 1.0, 2.0", rest=group, attributes="#0")[0].flags == ops.NNAN


def test_the_newer_spelling_of_denormal_modes():
    text = b"declare void @f() denormal_fpenv(dynamic, float: preservesign|ieee)"
    table = read_module(text).functions["f"].attributes.table
    assert table == {"denormal-fp-math": "dynamic,dynamic", "denormal-fp-math-f32": "preserve-sign,ieee"}


@pytest.mark.parametrize(
    ("ranges", "zeros"), [("i8 0, i8 16", 0xF0), ("i8 -1, i8 2", 0), ("i8 0, i8 2, i8 8, i8 33", 0xC0)]
)
def test_range_metadata(ranges, zeros):
    assert values(f"load i8, ptr null, !range !{{{ranges}}}")[0].zeros == zeros


@pytest.mark.parametrize(
    ("literal", "expected"),
    [
        ("float f0x3F3504F3", 0x3F3504F3),
        ("float -inf", 0xFF800000),
        ("float +nan(0x3F)", 0x7FC0003F),
        ("half -snan(0x1)", 0xFC01),
        ("double +qnan", 0x7FF8000000000000),
        ("float 0x7FF4000000000000", 0x7FA00000),
        ("bfloat 0xR3F80", 0x3F80),
        ("bfloat -2.0", 0xC000),
        ("float -0.0", 0x80000000),
        ("i128 -1", 2**128 - 1),
        ("i16 u0x8001", 0x8001),
    ],
)
def test_literals(literal, expected):
    assert bits(literal) == expected


@pytest.mark.parametrize(("name", "dtype", "reach"), [("half", np.float16, 28), ("float", np.float32, 155)])
def test_doubles_round_to_narrower_floats_as_numpy_does(name, dtype, reach):
    rng = random.Random(1)
    for _ in range(400):
        number = (
            rng.choice([-1, 1]) * rng.getrandbits(rng.choice([12, 25, 53])) * 2.0 ** rng.randint(-reach - 25, reach)
        )
        with np.errstate(over="ignore"):
            expected = int.from_bytes(dtype(number).tobytes(), "little")
        assert bits(f"{name} 0x{struct.pack('>d', number).hex()}") == expected


@pytest.mark.shared
def test_a_sample_of_the_suites_reads_back(shared):
    paths = [*(shared / "suites/core").rglob("*.ll"), *(shared / "suites/tinygrad/raw/gfx942").glob("[a-e]*.ll")]
    assert paths
    for path in paths:
        printed = print_module(read_module(path.read_bytes()))
        assert print_module(read_module(printed.encode())) == printed, path
