"""Inline assembly runs as written, with the operands that its constraints ask for."""

import numpy as np
import pytest
from support import instructions, kernel

import wavec

CHIPS = ["gfx700", "gfx900", "gfx942", "gfx1100", "gfx1201"]
X = np.arange(64, dtype=np.uint32) * 5

CASES = {
    "registers": ('%r = call i32 asm "v_xor_b32 $0, $1, $2", "=v,s,v"(i32 %n, i32 %x)', X ^ 3),
    "immediates": ('%r = call i32 asm "v_xor_b32 $0, ${1:n}, $2", "=v,n,v"(i32 -100, i32 %x)', X ^ 100),
    "scalar": ('%r = call i32 asm "s_lshl_b32 $0, $1, $2 ; twice", "=s,s,i,~{scc}"(i32 %n, i32 1)', X * 0 + 6),
    "early": (
        '%r = call i32 asm "v_mov_b32 $0, 1\\0A\\09v_or_b32 $0, $0, $1", "=&v,v"(i32 %x)',
        X | 1,
    ),
    "tied": (
        '%t = call i32 asm "v_lshlrev_b32 $0, 1, $0", "=v,0"(i32 %x)\n%r = add i32 %t, %x',
        X * 3,
    ),
    "several tied": (
        """%t = call { i32, i32 } asm "s_add_u32 $0, $0, 1\\0Av_or_b32 $1, $0, $1", "=s,=v,0,1"(i32 %n, i32 %x)
        %a = extractvalue { i32, i32 } %t, 0
        %b = extractvalue { i32, i32 } %t, 1
        %c = add i32 %a, %b
        %d = add i32 %c, %n
        %r = add i32 %d, %x""",
        (X | 4) + 7 + X,
    ),
    "named": ('%r = call i32 asm "v_xor_b32 v9, s20, v7", "={v9},{s20},{v7}"(i32 %n, i32 %x)', X ^ 3),
    "clobbers": (
        'call void asm sideeffect "v_mov_b32 v0, 0\\0Av_mov_b32 v1, 0\\0As_mov_b64 s[0:1], 0", '
        '"~{v[0:1]},~{s0},~{s1}"()\n'
        "%r = add i32 %x, %n",
        X + 3,
    ),
    "wide": (
        '%w = zext i32 %n to i64\n%t = call i64 asm "s_lshl_b64 $0, $1, 33", "=s,s"(i64 %w)\n'
        "%h = lshr i64 %t, 32\n%r = trunc i64 %h to i32",
        X * 0 + 6,
    ),
    "masks": (
        '%c = call i1 asm "v_cmp_lt_u32 $0, 20, $1", "=s,v"(i32 %x)\n%d = xor i1 %c, true\n'
        '%r = call i32 asm "v_cndmask_b32 $0, 1, 2, $1", "=v,s"(i1 %d)',
        np.where(X > 20, 1, 2),
    ),
}


def compiled(body, mcpu):
    return wavec.compile(kernel(body + "\nstore i32 %r, ptr addrspace(1) %out\nret void"), mcpu=mcpu, verify=True)


def result_of(program):
    outs = np.zeros(64, np.uint32)
    wavec.run(program, "k", (1,), (64,), [outs, X.copy(), np.int32(3)])
    return outs.tolist()


@pytest.mark.parametrize("mcpu", CHIPS)
@pytest.mark.parametrize("case", CASES)
def test_results(case, mcpu):
    body, expected = CASES[case]
    assert result_of(compiled(body, mcpu)) == expected.tolist()


def test_accumulator_registers():
    body = '%a = call i32 asm "v_accvgpr_mov_b32 $0, $1", "=a,a"(i32 %x)\n%r = add i32 %a, 1'
    assert result_of(compiled(body, "gfx90a")) == (X + 1).tolist()


def test_empty_text_costs_nothing():
    hidden = compiled('%r = call i32 asm sideeffect "", "=v,0"(i32 %x)', "gfx1100")
    assert len(instructions(hidden)) == len(instructions(compiled("%r = add i32 %x, 0", "gfx1100")))


@pytest.mark.parametrize(
    ("text", "constraints", "message"),
    [
        (".text", "=v", "directives"),
        ("v_mov_b32 $0, 1\\0Ahere: s_nop 0", "=v", "labels"),
        ("s_branch 4", "=v", "branches"),
        ("v_move_b32 $0, 1", "=v", "has no instruction"),
        ("v_mov_b32 $0, $4", "=v", "no operand"),
        ("", "=a", "constraint '=a'"),
        ("", "=v,v", "do not match"),
        ("", "={v[0:1]}", "does not fill"),
    ],
)
def test_refusals(text, constraints, message):
    with pytest.raises(wavec.CompileError, match=message):
        compiled(f'%r = call i32 asm "{text}", "{constraints}"()', "gfx900")
