"""Machine functions and their two control-flow graphs.

The wave follows `succs`, and SGPRs live on that graph. A lane follows `lane_succs`, and vector registers live on
that one. Blocks are in an order that puts every forward edge of both graphs forward, and keeps each loop together.

Until registers are allocated:
- A *lane block* runs from start to end under one exec mask, which it may change only for a stretch that lies
  between two SIDE_EFFECT instructions. Other blocks are on the wave's graph alone and hold only scalar code.
- No lane edge is critical. Wave edges may be.
- Every block ends in explicit branches: `s_branch`, or `s_cbranch_*` then `s_branch`, or an ENDS_FLOW opcode.
- SCC, and VCC or M0 as physical operands, are never live from one block to the next.
"""

from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction
from wavec.isa.operands import Operand
from wavec.mir.interface import Interface
from wavec.native import Final, final

KERNEL: Final = 0
CALLABLE: Final = 1
SHADER: Final = 2
MAX_DATA_BYTES: Final = 1 << 28  # that a module stores in its file

# Shared by the blocks that have none, so never change them in place.
NO_BLOCKS: Final[list[MachineBlock]] = []
NO_PHIS: Final[list[Instruction]] = []


@final
class MachineBlock:
    def __init__(self, label: int) -> None:
        self.label = label  # what branches name; never changes
        self.index = -1  # in `function.blocks`
        self.phis = NO_PHIS
        self.instructions: list[Instruction] = []
        self.preds: list[MachineBlock] = []
        self.succs: list[MachineBlock] = []
        self.has_lanes = True
        self.lane_preds = NO_BLOCKS
        self.lane_succs = NO_BLOCKS
        self.loop_depth = 0
        # Liveness finds these once, since the graphs do not change until registers are allocated.
        self.wave_top = -1
        self.lane_top = -1

    def add_phi(self, phi: Instruction) -> None:
        if not self.phis:
            self.phis = []
        self.phis.append(phi)


@final
class MachineFunction:
    def __init__(self, name: str, kind: int, chip: Chip, interface: Interface) -> None:
        self.name = name
        self.kind = kind
        self.chip = chip
        self.interface = interface
        self.position = 0
        self.linkage = "external"
        self.visibility = "default"
        self.align = 4  # the least that its code must have
        self.blocks: list[MachineBlock] = []
        self.word_count = 0
        self.label_count = 0
        self.allocated = False
        self.places: dict[int, tuple[int, int, int]] = {}  # a source file from 1, a line and a column, by position
        self.callees: list[str] = []  # "" stands for an indirect call
        self.tail_callees: list[str] = []  # those that it jumps to in place of returning
        # A frame holds outgoing stack arguments, then allocas, then spills. Sizes are bytes per lane.
        self.frame_size = 0
        self.frame_align = 4
        self.dynamic_stack = False
        # What this function alone uses, set by the allocator. VCC and the like are not counted.
        self.sgprs = 0
        self.vgprs = 0
        self.agprs = 0
        self.uses_vcc = False
        self.spilled_sgprs = 0
        self.spilled_vgprs = 0

    def new_word(self, bank: int) -> Operand:
        self.word_count += 1
        return Operand(bank, 1, self.word_count - 1)

    def new_block(self) -> MachineBlock:
        """A block that the caller still has to place in `blocks`."""
        self.label_count += 1
        return MachineBlock(self.label_count - 1)

    def renumber(self) -> None:
        for index, block in enumerate(self.blocks):
            block.index = index

    def discard_edges(self) -> None:
        """Finished code needs none, and without their cycles it is freed as soon as it is dropped."""
        for block in self.blocks:
            block.preds.clear()
            block.succs.clear()


@final
class Datum:
    """A global variable as bytes."""

    def __init__(self, name: str, size: int, align: int) -> None:
        self.name = name
        self.size = size
        self.align = align
        self.linkage = "external"
        self.visibility = "default"
        self.constant = False
        self.section = ""  # "" for the one that its content calls for
        self.position = 0
        self.content = b""  # empty if all zero
        self.pointers: list[tuple[int, str, int]] = []  # offset, symbol and addend of each 64-bit address in it


@final
class SymbolAlias:
    """A second name for a place in a function or datum of the module."""

    def __init__(self, name: str, target: str, offset: int, linkage: str, visibility: str) -> None:
        self.name = name
        self.target = target
        self.offset = offset
        self.linkage = linkage
        self.visibility = visibility


@final
class MachineModule:
    def __init__(self, chip: Chip, triple: str) -> None:
        self.chip = chip
        self.triple = triple
        self.code_object_version = 6
        self.functions: list[MachineFunction] = []
        self.data: list[Datum] = []
        self.aliases: list[SymbolAlias] = []
        self.weak_references: list[str] = []  # undefined symbols that may stay so
        self.source_files: list[str] = []
        self.printf_formats: list[str] = []
