"""Carry chains: the instructions chosen, and the results."""

import pytest
from support import GENERATIONS, checked, instructions, opcodes

FIRST_ADD = {"gfx600": "v_add_i32", "gfx700": "v_add_i32", "gfx803": "v_add_u32"}


def carrying_adds(program):
    return sum(count for name, count in opcodes(program).items() if name.startswith(("v_addc", "v_add_co_ci")))


def binary(op, type, first="", second=""):
    return f"define {type} @f({type} {first} %a, {type} {second} %b) {{\n %r = {op} {type} %a, %b\n ret {type} %r\n}}"


@pytest.mark.parametrize("mcpu", GENERATIONS)
def test_uniform_add_is_one_scalar_chain(mcpu):
    used = opcodes(checked(binary("add", "i128", "inreg", "inreg"), mcpu, trials=6))
    assert (used["s_add_u32"] + used["s_add_co_u32"], used["s_addc_u32"] + used["s_add_co_ci_u32"]) == (1, 3)


@pytest.mark.parametrize("mcpu", GENERATIONS)
@pytest.mark.parametrize("bits", [64, 128, 200])
def test_divergent_add_is_one_vector_chain(mcpu, bits):
    program = checked(binary("add", f"i{bits}"), mcpu)
    words = -(-bits // 32)
    assert len(instructions(program)) <= words
    if bits > 64:
        assert opcodes(program)[FIRST_ADD.get(mcpu, "v_add_co_u32")] == 1
        assert carrying_adds(program) == words - 1


@pytest.mark.parametrize("op", ["add", "sub"])
@pytest.mark.parametrize("scalar", [("inreg", ""), ("", "inreg")])
@pytest.mark.parametrize(("mcpu", "moves"), [("gfx600", 3), ("gfx900", 3), ("gfx1030", 0), ("gfx1201", 0)])
def test_scalar_words_move_only_where_the_carry_takes_the_bus(op, scalar, mcpu, moves):
    program = checked(binary(op, "i128", *scalar), mcpu)
    assert (opcodes(program)["v_mov_b32"], len(instructions(program))) == (moves, 4 + moves)


@pytest.mark.parametrize("mcpu", GENERATIONS)
@pytest.mark.parametrize("name", ["uadd", "usub"])
@pytest.mark.parametrize("bits", [32, 64, 128])
def test_overflow_is_the_carry(mcpu, name, bits):
    pair = f"{{ i{bits}, i1 }}"
    source = f"""define {pair} @f(i{bits} %a, i{bits} %b) {{
  %r = call {pair} @llvm.{name}.with.overflow.i{bits}(i{bits} %a, i{bits} %b)
  ret {pair} %r
}}"""
    assert len(instructions(checked(source, mcpu))) == bits // 32 + 1


def compared_step(op, limb, join):
    first = "icmp ult {L} %t{n}, %a{n}" if op == "add" else "icmp ult {L} %a{n}, %b{n}"
    second = "icmp ult {L} %s{n}, %t{n}" if op == "add" else "icmp ult {L} %t{n}, %c{n}"
    lines = [f"%t{{n}} = {op} {{L}} %a{{n}}, %b{{n}}", f"%s{{n}} = {op} {{L}} %t{{n}}, %c{{n}}"]
    lines += ["%p{n} = " + first, "%q{n} = " + second, "%y{n} = zext i1 %p{n} to {L}", "%z{n} = zext i1 %q{n} to {L}"]
    return "\n".join([*lines, f"%c{{m}} = {join} {{L}} %y{{n}}, %z{{n}}"]).replace("{L}", f"i{limb}")


def widened_step(op, limb, _):
    lines = [f"%{name}w{{n}} = zext i{limb} %{name}{{n}} to i{2 * limb}" for name in "abc"]
    lines += [f"%t{{n}} = {op} i{2 * limb} %aw{{n}}, %bw{{n}}", f"%u{{n}} = {op} i{2 * limb} %t{{n}}, %cw{{n}}"]
    lines += [f"%s{{n}} = trunc i{2 * limb} %u{{n}} to i{limb}", f"%h{{n}} = lshr i{2 * limb} %u{{n}}, {limb}"]
    return "\n".join([*lines, f"%k{{n}} = trunc i{2 * limb} %h{{n}} to i{limb}", f"%c{{m}} = and i{limb} %k{{n}}, 1"])


@pytest.mark.parametrize("mcpu", ["gfx900", "gfx1100"])
@pytest.mark.parametrize("op", ["add", "sub"])
@pytest.mark.parametrize("limb", [32, 64])
@pytest.mark.parametrize(
    ("step", "join"), [(compared_step, "or"), (compared_step, "add"), (compared_step, "xor"), (widened_step, "")]
)
def test_limbs_as_c_spells_them_are_one_chain(mcpu, op, limb, step, join):
    vector, lines = f"<4 x i{limb}>", [f"%c0 = add i{limb} 0, 0"]
    for n in range(4):
        lines += [f"%{name}{n} = extractelement {vector} %{name}, i32 {n}" for name in "ab"]
        lines.append(step(op, limb, join).format(n=n, m=n + 1))
        lines.append(f"%r{n + 1} = insertelement {vector} {f'%r{n}' if n else 'poison'}, i{limb} %s{n}, i32 {n}")
    source = f"define {vector} @f({vector} %a, {vector} %b) {{\n" + "\n".join(lines) + f"\nret {vector} %r4\n}}"
    assert len(instructions(checked(source, mcpu, trials=4))) == 4 * limb // 32


@pytest.mark.parametrize("mcpu", ["gfx803", "gfx1100"])
def test_carry_of_a_second_step_is_not_that_of_the_whole(mcpu):
    source = """define i32 @f(i32 %a, i32 %b, i32 %c) {
  %wraps = add i32 %a, %b
  %flag = icmp slt i32 %c, 0
  %bit = zext i1 %flag to i32
  %r = call { i32, i1 } @llvm.uadd.with.overflow.i32(i32 %wraps, i32 %bit)
  %carry = extractvalue { i32, i1 } %r, 1
  %result = zext i1 %carry to i32
  ret i32 %result
}"""
    assert len(instructions(checked(source, mcpu, trials=8))) == 4


@pytest.mark.parametrize("mcpu", GENERATIONS)
@pytest.mark.parametrize("predicate", ["ult", "uge", "slt", "sle", "eq"])
def test_uniform_wide_comparison_stays_scalar(mcpu, predicate):
    source = f"""define i32 @f(i96 inreg %a, i96 inreg %b) {{
  %c = icmp {predicate} i96 %a, %b
  %r = select i1 %c, i32 7, i32 9
  ret i32 %r
}}"""
    assert [name for name in opcodes(checked(source, mcpu, trials=8)) if name.startswith("v_")] == ["v_mov_b32"]


@pytest.mark.parametrize("mcpu", ["gfx700", "gfx942", "gfx1201"])
@pytest.mark.parametrize("bits", [64, 160])
def test_conditional_subtract_shares_its_borrow(mcpu, bits):
    source = f"""define i{bits} @f(i{bits} %a, i{bits} %m) {{
  %enough = icmp uge i{bits} %a, %m
  %less = sub i{bits} %a, %m
  %r = select i1 %enough, i{bits} %less, i{bits} %a
  ret i{bits} %r
}}"""
    assert len(instructions(checked(source, mcpu))) == 2 * bits // 32


@pytest.mark.parametrize("mcpu", ["gfx900", "gfx942", "gfx1010", "gfx1030"])
def test_uniform_carry_reaches_a_vgpr_in_one_move(mcpu):
    source = """define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %a, i32 %b) {
  %r = call { i32, i1 } @llvm.uadd.with.overflow.i32(i32 %a, i32 %b)
  %carry = extractvalue { i32, i1 } %r, 1
  store i1 %carry, ptr addrspace(1) %out
  ret void
}"""
    assert any(line.endswith("src_scc") for line in instructions(checked(source, mcpu, trials=16)))
