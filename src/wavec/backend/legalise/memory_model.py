"""Cache bits, waits, write-backs and invalidates that give accesses and fences their ordering."""

from __future__ import annotations

from wavec.backend.legalise.lowering import Lowering
from wavec.ir import ops, types
from wavec.ir.types import VOID
from wavec.ir.values import Value
from wavec.isa.instruction import DLC, GLC, SC1, Instruction
from wavec.mir import pseudo


def wait_for(b: Lowering, accesses: int) -> None:
    template = Instruction(pseudo.WAIT, [], [])
    template.offset = accesses
    b.issue(template, VOID, [], ops.WRITES)


def cache_bits(b: Lowering, access: Value) -> int:
    if access.flags & ops.MONOTONIC:
        b.refuse("an atomic load or store")
    if not access.flags & ops.VOLATILE:
        return 0
    chip = b.chip
    if chip.generation >= 12:
        return 3 << 3
    if chip.has_mfma and chip.has_architected_flat_scratch:
        return GLC | SC1
    if access.op == ops.LOAD:
        return GLC | DLC if chip.generation >= 10 else GLC
    return DLC if chip.generation == 11 else 0


def order_before(b: Lowering, access: Value) -> None:
    if b.chip.generation >= 12 and access.op == ops.STORE and _is_volatile_off_chip(access):
        wait_for(b, pseudo.WAIT_LOADS | pseudo.WAIT_STORES | pseudo.WAIT_SCALAR)


def order_after(b: Lowering, access: Value) -> None:
    if _is_volatile_off_chip(access):
        wait_for(b, pseudo.WAIT_LOADS if access.op == ops.LOAD else pseudo.WAIT_STORES)


def _is_volatile_off_chip(access: Value) -> bool:
    return access.flags & ops.VOLATILE != 0 and access.args[0].type.space != types.LOCAL


def lower_fence(b: Lowering, fence: Value) -> None:
    chip = b.chip
    if fence.text != "workgroup" or chip.tgsplit:
        b.refuse("a fence at this scope")
    wait_for(b, pseudo.WAIT_LDS | (pseudo.WAIT_LOADS | pseudo.WAIT_STORES if chip.generation >= 10 else 0))
    if fence.flags & ops.ACQUIRE and not chip.cumode:
        template = b.instruction("global_inv" if chip.generation >= 12 else "buffer_gl0_inv")
        template.cache = 1 << 3 if chip.generation >= 12 else 0
        b.issue(template, VOID, [], ops.WRITES)
