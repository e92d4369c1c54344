"""MFMA and WMMA intrinsics."""

from __future__ import annotations

from typing import Final

from wavec.backend.legalise.lowering import Handler, Lowering
from wavec.backend.legalise.parts import from_words, whole, words_of
from wavec.ir import ops
from wavec.ir.types import integer
from wavec.ir.values import DIVERGENT, Value


def lower_matrix(b: Lowering, call: Value, args: list[Value]) -> Value:
    template = b.instruction(_opcode_name(b, call.text.removeprefix("amdgcn.")))
    if len(args) == 6 and call.text.startswith("amdgcn.mfma"):
        template.fields = {"cbsz": args[3].imm, "abid": args[4].imm, "blgp": args[5].imm}
    elif len(args) != 3:
        b.refuse(f"llvm.{call.text}")
    else:
        template.op_sel_hi = 7
    result = b.issue(template, integer(call.type.bits), [whole(b, arg) for arg in args[:3]], ops.CONVERGENT)
    result.level = DIVERGENT
    return from_words(b, call.type, words_of(b, result))


def _opcode_name(b: Lowering, intrinsic: str) -> str:
    """mfma.f32.16x16x16bf16.1k may be v_mfma_f32_16x16x16bf16_1k or v_mfma_f32_16x16x16_bf16."""
    plain = "v_" + intrinsic.replace(".", "_")
    family, result, shape = plain[2:].split("_", 2)
    source = shape.lstrip("0123456789x")
    spaced = f"v_{family}_{result}_{shape.removesuffix(source)}_{source.removesuffix('_1k')}"
    return plain if b.has(plain) else spaced


HANDLERS: Final[dict[str, Handler]] = {"amdgcn.mfma": lower_matrix, "amdgcn.wmma": lower_matrix}
