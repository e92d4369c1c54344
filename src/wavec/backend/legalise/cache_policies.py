"""What each cache hierarchy needs for a scope: the bits on accesses, and the write-backs and invalidates."""

from wavec.isa.chips import Chip
from wavec.isa.instruction import DLC, GLC, SC1, SLC
from wavec.native import Final, final

# Scopes. A workgroup either shares one first-level cache, or is spread over several.
WAVE: Final = 0
COMPUTE_UNIT: Final = 1
SPREAD_WORKGROUP: Final = 2
AGENT: Final = 3
SYSTEM: Final = 4


@final
class CachePolicy:
    """Lists are by scope. Cache operations are given as opcode and cache bits."""

    def __init__(self) -> None:
        self.loads = [0, 0, GLC, GLC, GLC]
        self.stores = [0, 0, 0, 0, 0]
        self.atomics = [0, 0, 0, 0, 0]
        self.volatile = (GLC, 0)  # of loads, and of stores
        self.nontemporal = (GLC | SLC, GLC | SLC)
        self.write_backs: dict[int, tuple[str, int]] = {}
        self.invalidates: dict[int, list[tuple[str, int]]] = {}


def _one_level(invalidate: str) -> CachePolicy:
    policy = CachePolicy()
    policy.invalidates = {scope: [(invalidate, 0)] for scope in (SPREAD_WORKGROUP, AGENT, SYSTEM)}
    return policy


def _gfx90a() -> CachePolicy:
    policy = _one_level("buffer_wbinvl1_vol")
    policy.write_backs[SYSTEM] = ("buffer_wbl2", 0)
    policy.invalidates[SYSTEM].insert(0, ("buffer_invl2", 0))
    return policy


def _gfx942() -> CachePolicy:
    policy = CachePolicy()
    policy.loads = policy.stores = bits = [0, GLC, GLC, SC1, GLC | SC1]
    policy.atomics = [0, 0, 0, 0, SC1]
    policy.volatile, policy.nontemporal = (GLC | SC1, GLC | SC1), (SLC, SLC)
    policy.write_backs = {scope: ("buffer_wbl2", bits[scope]) for scope in (AGENT, SYSTEM)}
    policy.invalidates = {scope: [("buffer_inv", bits[scope])] for scope in (SPREAD_WORKGROUP, AGENT, SYSTEM)}
    return policy


def _gfx10() -> CachePolicy:
    policy = _one_level("buffer_gl0_inv")
    policy.loads = [0, 0, GLC, GLC | DLC, GLC | DLC]
    policy.volatile, policy.nontemporal = (GLC | DLC, 0), (SLC, GLC | SLC)
    for scope in (AGENT, SYSTEM):
        policy.invalidates[scope].insert(0, ("buffer_gl1_inv", 0))
    return policy


def _gfx11() -> CachePolicy:
    policy = _gfx10()
    policy.loads = [0, 0, GLC, GLC, GLC]
    policy.volatile, policy.nontemporal = (GLC | DLC, DLC), (SLC | DLC, GLC | SLC | DLC)
    return policy


def _gfx12() -> CachePolicy:
    policy = CachePolicy()
    policy.loads = policy.stores = policy.atomics = bits = [0, 0, 1 << 3, 2 << 3, 3 << 3]
    policy.volatile, policy.nontemporal = (bits[SYSTEM], bits[SYSTEM]), (1, 1)
    policy.write_backs[SYSTEM] = ("global_wb", bits[SYSTEM])
    policy.invalidates = {scope: [("global_inv", bits[scope])] for scope in (SPREAD_WORKGROUP, AGENT, SYSTEM)}
    return policy


_POLICIES: Final = {
    "whole": _one_level("buffer_wbinvl1"),
    "volatile": _one_level("buffer_wbinvl1_vol"),
    "gfx90a": _gfx90a(),
    "gfx942": _gfx942(),
    "gfx10": _gfx10(),
    "gfx11": _gfx11(),
    "gfx12": _gfx12(),
}


def policy_of(chip: Chip, triple: str) -> CachePolicy:
    if chip.generation >= 10:
        return _POLICIES[f"gfx{chip.generation}"]
    if chip.has_unified_registers:
        return _POLICIES["gfx942" if chip.has_architected_flat_scratch else "gfx90a"]
    # The graphics drivers do not mark the pages that other agents may write as volatile.
    return _POLICIES["whole" if chip.generation == 6 or "amdpal" in triple or "mesa3d" in triple else "volatile"]
