"""Runs a random machine program before allocation or after it, and says what it stored.

Moves, masks, branches and the stack mean what they do on the chip. Every other result is a hash of what the
instruction read, so any wrong operand shows.
"""

import operator
import zlib

from machine_programs import OWN_ACCESS

from wavec.backend.abi import frame
from wavec.backend.abi.convention import STACK_POINTER, is_preserved
from wavec.isa.instruction import MAY_ALIAS, READ_ONLY
from wavec.isa.opcode import BRANCH, LOADS, READS_SCC, SCRATCH, STORES, WRITES_SCC
from wavec.isa.operands import CONSTANT, EXEC, FIRST_VGPR, NULL, REGISTER_COUNT, SGPR, physical
from wavec.mir import pseudo
from wavec.mir.function import CALLABLE, KERNEL

ACTIVE_LANES = 0b1011
WORD = 0xFFFFFFFF
MOVES = {"s_mov_b32", "s_mov_b64", "v_mov_b32", "v_mov_b64"} | {f"v_accvgpr_{x}_b32" for x in ("read", "write", "mov")}
OPERATIONS = {
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "add": operator.add,
    "and_not1": lambda a, b: a & ~b,
    "and_not0": lambda a, b: ~a & b,
}
CALL_SOURCES = [physical(256, 3), physical(4, 2)]


def mix(*values):
    return zlib.crc32(repr(values).encode())


class Machine:
    def __init__(self, function):
        self.function, self.chip = function, function.chip
        self.state = {}  # by word id or register, and lane; an SGPR is in lane 0
        self.stack = {}
        self.scc = 0
        self.stores = {1: [], 2: []}  # by alias class
        self.exec = physical(EXEC, self.chip.mask_words)
        self.came_from = {}
        self.results = None
        self.set_number(self.exec, ACTIVE_LANES)
        self.write(physical(STACK_POINTER), 0, [64 * frame.stack_scale(self.chip) if function.kind == CALLABLE else 0])
        pointer = function.interface.input_register("kernarg_segment_ptr") if function.kind == KERNEL else 4
        self.write(physical(pointer, 2), 0, [mix("low"), mix("high")])
        self.at_entry = dict(self.state)

    def keys(self, operand, lane):
        lane = 0 if operand.bank == SGPR else lane
        if operand.id >= 0 or operand.words:
            return [(f"%{word.id}", lane) for word in operand.words or [operand]]
        return [(operand.register + index, lane) for index in range(operand.size)]

    def read(self, operand, lane=0):
        if operand.bank == CONSTANT:
            return [operand.value >> 32 * index & WORD for index in range(operand.size)]
        if operand.register < 0 and operand.id < 0 and not operand.words:
            return [0]
        return [self.state.get(key, None if isinstance(key[0], str) else mix(key)) for key in self.keys(operand, lane)]

    def write(self, operand, lane, values):
        if operand.register != NULL:
            self.state.update(zip(self.keys(operand, lane), values, strict=True))

    def number(self, operand, lane=0):
        return sum(value << 32 * index for index, value in enumerate(self.read(operand, lane)))

    def set_number(self, operand, value, lane=0):
        self.write(operand, lane, [value >> 32 * index & WORD for index in range(operand.size)])

    def lanes(self, operand=None):
        if operand is not None and operand.bank == SGPR:
            return [0]
        mask = self.number(self.exec)
        return [lane for lane in range(mask.bit_length()) if mask >> lane & 1]

    def run(self):
        blocks = self.function.blocks
        by_label = {block.label: block for block in blocks}
        previous, block = None, blocks[0]
        for _ in range(20000):
            self.enter(block, previous)
            target = self.run_block(block)
            if self.results is not None:
                return self
            previous, block = block, blocks[blocks.index(block) + 1] if target is None else by_label[target]
        raise AssertionError("the program does not end")

    def enter(self, block, previous):
        writes = []
        for phi in block.phis:
            for lane in self.lanes(phi.defs[0]):
                on_wave = phi.opcode is pseudo.PHI
                index = block.preds.index(previous) if on_wave else block.lane_preds.index(self.came_from[lane])
                writes.append((phi.defs[0], lane, self.read(phi.srcs[index], lane)))
        for write in writes:
            self.write(*write)
        if block.has_lanes:
            self.came_from.update(dict.fromkeys(self.lanes(), block))

    def run_block(self, block):
        for instruction in block.instructions:
            name = instruction.opcode.name
            if not instruction.opcode.flags & BRANCH:
                self.execute(instruction, name)
                continue
            taken = {"scc0": not self.scc, "scc1": self.scc, "execz": not self.lanes(), "execnz": self.lanes()}
            if name == "s_branch" or taken[name.removeprefix("s_cbranch_")]:
                return instruction.target
        return None

    def execute(self, instruction, name):
        defs, srcs = instruction.defs, instruction.srcs
        operation = name[2:-4].removesuffix("_saveexec")
        if name in MOVES or name in ("p_copy", "v_swap_b32"):
            self.move(zip(defs, srcs, strict=True))
        elif name == "v_pk_mov_b32":
            halves = [physical(source.register + (instruction.op_sel >> n & 1)) if source.register >= 0 else source
                      for n, source in enumerate(srcs)]  # fmt: skip
            self.move((physical(defs[0].register + n), half) for n, half in enumerate(halves))
        elif name == "p_entry":
            self.move((operand, physical(operand.register, operand.size)) for operand in defs)
        elif name == "s_movk_i32":
            self.set_number(defs[0], (srcs[0].value ^ 0x8000) - 0x8000)
        elif name == "s_addk_i32":
            self.set_number(defs[0], self.number(srcs[1]) + (srcs[0].value ^ 0x8000) - 0x8000)
        elif name == "v_writelane_b32":
            self.write(defs[0], srcs[1].value, self.read(srcs[0]))
        elif name == "v_readlane_b32":
            self.write(defs[0], 0, self.read(srcs[0], srcs[1].value))
        elif "saveexec" in name:
            old = self.number(self.exec)
            self.set_number(self.exec, OPERATIONS[operation](self.number(srcs[0]), old))
            self.set_number(defs[0], old)
        elif operation in OPERATIONS and name != "s_add_u32":
            for lane in self.lanes(defs[0]):
                self.set_number(defs[0], OPERATIONS[operation](*[self.number(source, lane) for source in srcs]), lane)
            self.scc = mix("junk") & 1 if instruction.opcode.flags & WRITES_SCC else self.scc
        else:
            self.execute_other(instruction, name)

    def execute_other(self, instruction, name):
        defs, srcs, flags = instruction.defs, instruction.srcs, instruction.opcode.flags
        if name == "s_cmp_lt_u32":
            self.scc = int(self.number(srcs[0]) < self.number(srcs[1]))
        elif name in ("v_cmp_lt_u32", "v_cmpx_lt_u32"):
            below = [lane for lane in self.lanes() if self.number(srcs[0], lane) < self.number(srcs[1], lane)]
            for result in defs + [self.exec] * ("cmpx" in name):
                self.set_number(result, sum(1 << lane for lane in below))
        elif name in ("p_call", "s_swappc_b64"):
            self.call(instruction)
        elif name in ("s_endpgm", "p_return", "s_setpc_b64"):
            self.finish(instruction)
        elif self.is_stack_access(instruction):
            self.access_stack(instruction)
        elif flags & STORES:
            seen = [value for lane in self.lanes() for source in srcs for value in self.read(source, lane)]
            for alias in self.classes(instruction) if seen else []:
                self.stores[alias].append(seen)
        elif defs:
            memory = [len(self.stores[alias]) for alias in self.classes(instruction)] if flags & LOADS else []
            meaning = name.replace("v_fmac_", "v_fma_"), memory, flags & READS_SCC and self.scc
            self.hash_into(defs[0], meaning, srcs, self.lanes(defs[0]))
            self.scc = self.number(defs[0]) & 1 if flags & WRITES_SCC else self.scc

    def classes(self, instruction):
        return {READ_ONLY: [], MAY_ALIAS: [1, 2]}.get(instruction.alias, [instruction.alias])

    def move(self, pairs):
        writes = [(to, lane, self.read(source, lane)) for to, source in pairs for lane in self.lanes(to)]
        for write in writes:
            self.write(*write)

    def hash_into(self, result, meaning, sources, lanes):
        for lane in lanes:
            seed = mix(meaning, [self.read(source, lane) for source in sources])
            self.write(result, lane, [mix(seed, index) for index in range(result.size)])

    def call(self, instruction):
        lowered = instruction.opcode is not pseudo.CALL
        result = physical(256, 2) if lowered else instruction.defs[0]
        self.hash_into(result, "call", instruction.srcs + CALL_SOURCES * lowered, self.lanes())
        for register in [*range(4, 108), *range(FIRST_VGPR + 2, REGISTER_COUNT)] * lowered:
            if not is_preserved(register, self.chip, False):
                for lane in self.lanes(physical(register)):
                    self.state[register, lane] = 0xBAD
        top = self.number(physical(STACK_POINTER)) // frame.stack_scale(self.chip)
        self.stack = {key: value for key, value in self.stack.items() if key[0] < top}

    def finish(self, instruction):
        self.results = []
        if self.function.kind == CALLABLE:
            srcs = instruction.srcs if instruction.opcode is pseudo.RETURN else [physical(256, 2), *instruction.srcs]
            self.results = [self.read(source, lane) for source in srcs for lane in self.lanes()]

    def is_stack_access(self, instruction):
        is_buffer = instruction.opcode.name.startswith("buffer_")
        return instruction.opcode.unit == SCRATCH or (is_buffer and instruction.cache != OWN_ACCESS)

    def access_stack(self, instruction):
        base = instruction.srcs[1 if instruction.opcode.unit == SCRATCH else 2]
        first = self.number(base) // frame.stack_scale(self.chip) + instruction.offset
        data = (instruction.defs or instruction.srcs)[-1]
        for lane in self.lanes():
            address = first + self.number(instruction.srcs[0], lane)
            keys = [(address + 4 * index, lane) for index in range(data.size)]
            if instruction.defs:
                self.write(data, lane, [self.stack.get(key, 0xBAD) for key in keys])
            else:
                self.stack.update(zip(keys, self.read(data, lane), strict=True))

    def damage_to_caller(self):
        """The registers and lanes that a callee must leave alone, but has changed."""
        return [
            (register, lane)
            for (register, lane), value in self.state.items()
            if (is_preserved(register, self.chip, False) or register == EXEC or not ACTIVE_LANES >> lane & 1)
            and value != self.at_entry.get((register, lane), mix((register, lane)))
        ]


def assert_same_behaviour(expected, actual):
    assert actual.results == expected.results
    for alias, stores in expected.stores.items():
        for wanted, stored in zip(stores, actual.stores[alias], strict=True):
            assert [None if value is None else other for value, other in zip(wanted, stored, strict=True)] == wanted
