"""Errata that the compiler avoids by its choice of instructions, constants and registers."""

import re

import pytest
from support import checked, instructions, kernel

import wavec


def test_gfx942_widens_byte_0_of_an_fp8_word_through_sdwa():
    source = kernel(
        "%r = call float @llvm.amdgcn.cvt.f32.fp8(i32 %x, i32 0)\nstore float %r, ptr addrspace(1) %out\nret void"
    )
    for mcpu, through_sdwa in (("gfx942", True), ("gfx950", False)):
        (line,) = [line for line in instructions(checked(source, mcpu)) if "fp8" in line]
        assert ("src0_sel:BYTE_0" in line) == through_sdwa
