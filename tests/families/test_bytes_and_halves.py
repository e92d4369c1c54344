"""Narrow integers: no mask or extension that nothing reads, parts picked by their users, and byte shuffles."""

import random

import pytest
from support import checked, instructions, kernel, opcodes


def function(result, arguments, body):
    return f"define {result} @f({arguments}) {{\n{body}\nret {result} %r\n}}"


@pytest.mark.parametrize("mcpu", ["gfx803", "gfx900", "gfx1030", "gfx1100", "gfx1201"])
@pytest.mark.parametrize("name", ["smin", "umax", "uadd.sat", "usub.sat"])
def test_halves_need_no_extension(mcpu, name):
    source = function("i16", "i16 %a, i16 %b", f"%r = call i16 @llvm.{name}.i16(i16 %a, i16 %b)")
    assert len(instructions(checked(source, mcpu))) == 1


@pytest.mark.parametrize("mcpu", ["gfx803", "gfx1100"])
def test_halves_are_compared_as_they_are(mcpu):
    body = "%p = icmp slt i16 %a, %b\n%r = select i1 %p, i32 %c, i32 7"
    used = opcodes(checked(function("i32", "i16 %a, i16 %b, i32 %c", body), mcpu))
    assert used == {"v_cmp_lt_i16": 1, "v_cndmask_b32": 1}


@pytest.mark.parametrize("mcpu", ["gfx803", "gfx900", "gfx1030"])
def test_an_addition_picks_its_bytes(mcpu):
    body = "%s = lshr i32 %a, 8\n%x = and i32 %s, 255\n%y = ashr i32 %b, 24\n%r = add i32 %x, %y"
    (line,) = instructions(checked(function("i32", "i32 %a, i32 %b", body), mcpu))
    assert "BYTE_1" in line and "BYTE_3" in line and "sext" in line


@pytest.mark.parametrize("mcpu", ["gfx803", "gfx1100"])
def test_any_shuffle_of_two_words_is_one_permutation(mcpu):
    body = """%x = bitcast i32 %a to <4 x i8>
%y = bitcast i32 %b to <4 x i8>
%s = shufflevector <4 x i8> %x, <4 x i8> %y, <4 x i32> <i32 6, i32 1, i32 7, i32 0>
%r = bitcast <4 x i8> %s to i32"""
    used = opcodes(checked(function("i32", "i32 %a, i32 %b", body), mcpu))
    assert [name for name in used.elements() if name.startswith("v_")] == ["v_perm_b32"]


def test_a_mask_stays_only_for_the_user_that_reads_it():
    body = """%m = and i32 %x, 1023
%s = add i32 %m, %lane
%t = trunc i32 %s to i8
store i8 %t, ptr addrspace(1) %out
"""
    assert "v_and_b32" not in opcodes(checked(kernel(body + "ret void"), "gfx1100"))
    assert "v_and_b32" in opcodes(checked(kernel(body + "store i32 %m, ptr addrspace(1) %in\nret void"), "gfx1100"))


def random_step(draw, values):
    a, b, bits = draw.choice(values), draw.choice(values), draw.choice([8, 16])
    mask = draw.choice([0xFF, 0xFFFF, 0xFF00, 0xFF00FF, 0xFFFF00, 0x3FF])
    name, narrow = f"%v{len(values)}", f"i{bits}"
    both = f"{name}a = trunc i32 {a} to {narrow}\n{name}b = trunc i32 {b} to {narrow}\n"
    sides, extend = f"{narrow} {name}a, {name}b", f"\n{name} = {draw.choice(['zext', 'sext'])} {narrow} {name}c to i32"
    call = draw.choice(["smin", "smax", "umin", "umax", "uadd.sat", "usub.sat", "sadd.sat", "ssub.sat"])
    return draw.choice(
        [
            f"{name} = and i32 {a}, {mask}",
            f"{name} = {draw.choice(['shl', 'lshr', 'ashr'])} i32 {a}, {draw.choice([8, 16, 24, 5])}",
            f"{name} = {draw.choice(['or', 'or', 'xor', 'and', 'add', 'sub', 'mul'])} i32 {a}, {b}",
            f"{name}a = and i32 {a}, {mask}\n{name}b = and i32 {b}, {~mask}\n{name} = or i32 {name}a, {name}b",
            f"{both}{name}c = {draw.choice(['add', 'sub', 'mul', 'xor'])} {sides}{extend}",
            f"{both}{name}c = call {narrow} @llvm.{call}.{narrow}({narrow} {name}a, {narrow} {name}b){extend}",
            f"{both}{name}c = icmp {draw.choice(['slt', 'ule', 'ne'])} {sides}\n"
            f"{name} = select i1 {name}c, i32 {a}, i32 {b}",
        ]
    )


@pytest.mark.parametrize("mcpu", ["gfx700", "gfx803", "gfx942", "gfx950", "gfx1030", "gfx1100"])
def test_random_work_on_parts_of_words(mcpu):
    draw, lines = random.Random(mcpu), ["%y = mul i32 %x, 2654435761"]
    for tree in range(24):
        values, steps = ["%x", "%y", "%n"], []
        for _ in range(5):
            steps.append(random_step(draw, values + values[3:] * 2).replace("%v", "%w"))
            values.append(steps[-1].split("\n")[-1].split()[0])
        narrow = draw.choice(["i8", "i16", "i24"])
        steps += [
            f"%wt = trunc i32 {values[-1]} to {narrow}",
            f"%wp = getelementptr i32, ptr addrspace(1) %out, i32 {64 * tree}",
            f"store {draw.choice([f'{narrow} %wt', f'i32 {values[-1]}'])}, ptr addrspace(1) %wp",
        ]
        lines.append("\n".join(steps).replace("%w", f"%t{tree}."))
    checked(kernel("\n".join([*lines, "ret void"])), mcpu, trials=3)


def dot_product(bits, extension, order):
    vector, lines = f"<{32 // bits} x i{bits}>", ["%s0 = add i32 %c, 0"]
    lines += [f"%{name}s = bitcast i32 %{name} to {vector}" for name in "ab"]
    for step, index in enumerate(order):
        for name in "ab":
            lines.append(f"%{name}{step} = extractelement {vector} %{name}s, i32 {index}")
            lines.append(f"%{name}w{step} = {extension} i{bits} %{name}{step} to i32")
        lines.append(f"%p{step} = mul i32 %aw{step}, %bw{step}\n%s{step + 1} = add i32 %p{step}, %s{step}")
    return function("i32", "i32 %a, i32 %b, i32 %c", "\n".join([*lines, f"%r = add i32 %s{len(order)}, 0"]))


@pytest.mark.parametrize("mcpu", ["gfx906", "gfx942", "gfx1030"])
@pytest.mark.parametrize("extension", ["zext", "sext"])
@pytest.mark.parametrize("order", [[1, 0], [2, 0, 3, 1], range(8)])
def test_dot_products(mcpu, extension, order):
    (line,) = instructions(checked(dot_product(32 // len(order), extension, order), mcpu))
    assert line.startswith(f"v_dot{len(order)}_")


@pytest.mark.parametrize(("order", "dots"), [([0, 1, 2, 3], 1), ([0, 1, 2], 0), ([0, 1, 1, 3], 0)])
def test_a_dot_product_takes_each_byte_once(order, dots):
    assert opcodes(checked(dot_product(8, "sext", order), "gfx1100"))["v_dot4_i32_iu8"] == dots


def test_logic_on_three_words_is_one_truth_table():
    body = "%x = xor i32 %a, %b\n%n = xor i32 %c, -1\n%y = or i32 %n, %a\n%r = and i32 %x, %y"
    assert opcodes(checked(function("i32", "i32 %a, i32 %b, i32 %c", body), "gfx950")) == {"v_bitop3_b32": 1}


@pytest.mark.parametrize("mcpu", ["gfx700", "gfx1100"])
@pytest.mark.parametrize("vector", ["<4 x i8>", "<2 x half>", "<3 x i16>", "<8 x i8>", "<16 x i8>", "<8 x half>"])
def test_variable_index_into_packed_elements(mcpu, vector):
    count, element = vector.strip("<>").split(" x ")
    body = f"""%v = load {vector}, ptr addrspace(1) %ins
%from = urem i32 %x, {count}
%to = urem i32 %lane, {count}
%e = extractelement {vector} %v, i32 %from
%w = insertelement {vector} %v, {element} %e, i32 %to
%place = getelementptr {vector}, ptr addrspace(1) %outs, i32 %lane
store {vector} %w, ptr addrspace(1) %place
ret void"""
    assert opcodes(checked(kernel(body), mcpu))["v_cndmask_b32"] < int(count)


@pytest.mark.parametrize(("mcpu", "move"), [("gfx942", "v_mov_b64"), ("gfx90a", "v_pk_mov_b32")])
def test_scalar_logic_and_moves_fill_pairs(mcpu, move):
    source = """define amdgpu_kernel void @k(ptr addrspace(1) %out, i64 %a, i64 %b) {
%r = xor i64 %a, %b
%s = shl i64 %r, %b
store i64 %s, ptr addrspace(1) %out
ret void
}"""
    used = opcodes(checked(source, mcpu))
    assert (used["s_xor_b64"], used[move]) == (1, 1)


@pytest.mark.parametrize("operation", ["add", "sub", "mul"])
def test_without_packed_arithmetic_the_upper_half_is_written_in_place(operation):
    source = function("<4 x i16>", "<4 x i16> %a, <4 x i16> %b", f"%r = {operation} <4 x i16> %a, %b")
    lines = instructions(checked(source, "gfx803"))
    assert sum("UNUSED_PRESERVE" in line for line in lines) == 2
    assert not any(line.startswith(("v_perm", "v_lshrrev")) for line in lines)


@pytest.mark.parametrize("mcpu", ["gfx942", "gfx1030", "gfx1100", "gfx1201"])
def test_a_funnel_shift_takes_its_amount_from_an_upper_half(mcpu):
    body = "%n = ashr i32 %c, 16\n%r = call i32 @llvm.fshr.i32(i32 %a, i32 %b, i32 %n)"
    assert opcodes(checked(function("i32", "i32 %a, i32 %b, i32 %c", body), mcpu))["v_alignbit_b32"] == 1
