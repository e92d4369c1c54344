"""Seeded random SSA machine programs, with both kinds of branch and loop, groups, ties, pins and calls."""

import random

from wavec.isa.instruction import READ_ONLY, Instruction
from wavec.isa.operands import AGPR, ANY_VALUE, EXEC, OFF, SGPR, VGPR, group, immediate, physical
from wavec.mir import pseudo
from wavec.mir.function import CALLABLE, KERNEL, MachineFunction
from wavec.mir.interface import Interface

OWN_ACCESS = 1  # the cache bits of the program's buffer accesses, which tells them from spills


def random_function(seed, chip, *, statements=60, live=12, kind=KERNEL, calls=False, waves=1):
    """`live` is about how many words of each bank stay live at once."""
    return _Generator(seed, chip, live, kind, calls, waves).build(statements)


def link_lanes(pred, succ):
    pred.lane_succs = [*pred.lane_succs, succ]
    succ.lane_preds = [*succ.lane_preds, pred]


class _Generator:
    def __init__(self, seed, chip, live, kind, calls, waves):
        self.random = random.Random(seed)
        self.chip, self.live, self.calls = chip, live, calls
        self.function = MachineFunction("random", kind, chip, Interface())
        self.function.interface.inputs = ["kernarg_segment_ptr"] if kind == KERNEL else []
        self.function.interface.max_workgroup_size = 64
        self.function.interface.min_waves = waves
        self.exec = physical(EXEC, chip.mask_words)
        self.pools = {SGPR: [], VGPR: []}
        self.loop_depth = self.nesting = 0
        self.block = None

    def build(self, statements):
        self.start(self.function.new_block())
        callable_ = self.function.kind == CALLABLE
        pointer, lane, link = self.fresh(SGPR, 2), self.fresh(VGPR), self.fresh(SGPR, 2)
        inputs = [group(pointer, 4 if callable_ else 0), group(lane, 256)] + [group(link, 30)] * callable_
        self.emit(pseudo.ENTRY, inputs, [])
        self.keep(pointer + lane)
        for _ in range(self.live):
            self.vector_alu()
            self.scalar_alu()
        self.statements(statements)
        for word in self.pools[SGPR] + self.pools[VGPR]:
            self.store([self.in_vgpr(word)])
        if callable_:
            self.emit(pseudo.RETURN, [], [group(self.pick(VGPR, 2), 256), group(link)])
        else:
            self.emit("s_endpgm", [], [])
        return self.function

    def fresh(self, bank, count=1):
        return [self.function.new_word(bank) for _ in range(count)]

    def keep(self, words):
        for word in words:
            pool = self.pools[word.bank]
            if len(pool) >= self.live:
                pool.pop(self.random.randrange(len(pool)))
            pool.append(word)

    def pick(self, bank, count=1):
        """Neighbours in the pool were often made together, so a run of them is often a group already."""
        pool = self.pools[bank]
        if len(pool) >= count and self.random.random() < 0.6:
            first = self.random.randrange(len(pool) - count + 1)
            return pool[first : first + count]
        return self.random.choices(pool, k=count)

    def emit(self, opcode, defs, srcs):
        instruction = Instruction(self.chip.opcode(opcode) if isinstance(opcode, str) else opcode, defs, srcs)
        self.block.instructions.append(instruction)
        return instruction

    def compute(self, name, bank, srcs, size=1):
        words = self.fresh(bank, size)
        self.emit(name, [group(words)], srcs)
        return words

    def in_vgpr(self, word):
        return word if word.bank == VGPR else self.compute(pseudo.COPY, VGPR, [word])[0]

    def statements(self, count):
        plain = [self.vector_alu, self.scalar_alu, self.constant, self.load, self.scalar_load, self.wide_store]
        plain += [self.tied, self.fma, self.select, self.carry, self.matrix] + [self.call] * self.calls
        nested = [self.uniform_if, self.divergent_if, self.uniform_loop, self.divergent_loop]
        for _ in range(count):
            self.nesting += 1
            self.random.choice(nested if self.nesting <= 3 and self.random.random() < 0.1 else plain)()
            self.nesting -= 1

    def body(self):
        self.statements(self.random.randrange(10))

    def vector_alu(self):
        self.keep(self.compute("v_mul_f32", VGPR, self.pick(self.random.choice([SGPR, VGPR])) + self.pick(VGPR)))

    def scalar_alu(self):
        self.keep(self.compute("s_mul_i32", SGPR, self.pick(SGPR, 2)))

    def constant(self):
        name, bank = self.random.choice([("s_mov_b32", SGPR), ("v_mov_b32", VGPR)])
        self.keep(self.compute(name, bank, [immediate(self.random.choice([0, 1, 1000, 0xFFFFFFFF, 0x12345678]))]))

    def address(self):
        return [*self.pick(VGPR), group(self.pick(SGPR, 4)), *self.pick(SGPR)]

    def load(self):
        words = self.fresh(VGPR, self.random.choice([1, 2, 4]))
        load = self.emit(f"buffer_load_b{32 * len(words)}", [group(words)], self.address())
        load.alias, load.fields = self.random.choice([READ_ONLY, 0, 1, 2]), {"offen": 1}
        load.cache = OWN_ACCESS
        self.keep(words)

    def scalar_load(self):
        size = self.random.choice([1, 2, 4, 8])
        self.keep(self.compute(f"s_load_b{32 * size}", SGPR, [group(self.pick(SGPR, 2)), OFF], size))
        self.block.instructions[-1].alias = READ_ONLY

    def store(self, words):
        store = self.emit(f"buffer_store_b{32 * len(words)}", [], [*self.address(), group(words)])
        store.alias, store.fields = self.random.choice([0, 1, 2]), {"offen": 1}
        store.cache = OWN_ACCESS

    def wide_store(self):
        words = list(self.pick(VGPR, self.random.choice([2, 4])))
        if self.random.random() < 0.2:
            words[self.random.randrange(len(words))] = self.function.new_word(VGPR)
        self.store(words)

    def tied(self):
        name = "v_fmac_f32" if self.chip.find_opcode("v_fmac_f32") else "v_mac_f32"
        self.keep(self.compute(name, VGPR, self.pick(VGPR, 3)))

    def fma(self):
        self.keep(self.compute("v_fma_f64", VGPR, [group(self.pick(VGPR, 2)) for _ in range(3)], 2))

    def mask(self, sources=None):
        return group(self.compute("v_cmp_lt_u32", SGPR, sources or self.pick(VGPR, 2), self.chip.mask_words))

    def select(self):
        mask = self.mask()
        self.vector_alu()
        self.keep(self.compute("v_cndmask_b32", VGPR, [*self.pick(VGPR, 2), mask]))

    def carry(self):
        self.keep(self.compute("s_add_u32", SGPR, self.pick(SGPR, 2)))
        self.wide_store()
        self.keep(self.compute("s_addc_u32", SGPR, self.pick(SGPR, 2)))

    def matrix(self):
        opcode = self.chip.find_opcode("v_mfma_f32_16x16x4_f32") or self.chip.find_opcode("v_wmma_f32_16x16x16_f16")
        if opcode is None:
            return
        sources = [self.pick(VGPR, slot.size) for slot in opcode.srcs]
        bank = VGPR if opcode.defs[0].banks & VGPR else AGPR
        if bank == AGPR:
            sources[2] = [self.compute(pseudo.COPY, AGPR, [word])[0] for word in sources[2]]
        result = self.compute(opcode, bank, [group(words) for words in sources], opcode.defs[0].size)
        self.keep([self.in_vgpr(word) for word in result])

    def call(self):
        self.function.callees = [""]
        result = self.fresh(VGPR, 2)
        sources = [group(self.pick(SGPR, 2)), group(self.pick(VGPR, 3), 256), group(self.pick(SGPR, 2), 4)]
        self.emit(pseudo.CALL, [group(result, 256)], sources)
        self.keep(result)

    def start(self, block, lane_preds=(), has_lanes=True):
        block.has_lanes, block.loop_depth = has_lanes, self.loop_depth
        for pred in lane_preds:
            link_lanes(pred, block)
        self.function.blocks.append(block)
        self.block = block
        return block

    def jump(self, target, name="s_branch"):
        self.emit(name, [], []).target = target.label
        self.block.succs.append(target)
        target.preds.append(self.block)

    def go_on(self, lane_preds=(), has_lanes=True):
        block = self.function.new_block()
        self.jump(block)
        return self.start(block, lane_preds, has_lanes)

    def saved_pools(self):
        return {bank: list(pool) for bank, pool in self.pools.items()}

    def phi(self, bank, sources):
        word = self.function.new_word(bank)
        self.block.add_phi(Instruction(pseudo.PHI if bank == SGPR else pseudo.LANE_PHI, [word], sources))
        return word

    def merge(self, bank, pools):
        """Words that all ways share go on as they are. The others meet in phis."""
        shared = [word for word in pools[0] if all(word in pool for pool in pools)]
        others = [[word for word in pool if word not in shared] + [immediate(7)] for pool in pools]
        self.pools[bank] = shared + [self.phi(bank, list(sources)) for sources in zip(*others, strict=False)]
        if self.random.random() < 0.2:
            self.phi(bank, [ANY_VALUE, pools[1][0]])

    def uniform_if(self):
        head, before = self.block, self.saved_pools()
        sides, join, pools = [self.function.new_block() for _ in range(2)], self.function.new_block(), []
        self.emit("s_cmp_lt_u32", [], self.pick(SGPR, 2))
        self.jump(sides[0], "s_cbranch_scc1")
        self.jump(sides[1])
        for side in sides:
            self.pools = {bank: list(pool) for bank, pool in before.items()}
            self.start(side, [head])
            self.body()
            self.jump(join)
            pools.append(self.pools)
        self.start(join, join.preds)
        for bank in (SGPR, VGPR):
            self.merge(bank, [side[bank] for side in pools])

    def on_masks(self, name, result, *sources):
        self.emit(f"{name}_b{self.chip.wave_size}", [result], list(sources))
        return result

    def save_exec(self):
        return self.on_masks("s_mov", group(self.fresh(SGPR, self.chip.mask_words)), self.exec)

    def divergent_if(self):
        head, mask, vectors = self.block, self.mask(), list(self.pools[VGPR])
        self.go_on(has_lanes=False)
        saved, ends, pools = self.save_exec(), [], []
        for operation in ("s_and", "s_and_not1"):
            self.on_masks(operation, self.exec, saved, mask)
            skip, scalars = self.function.new_block(), list(self.pools[SGPR])
            self.jump(skip, "s_cbranch_execz")
            self.pools[VGPR] = list(vectors)
            self.go_on([head])
            self.body()
            ends.append(self.block)
            pools.append(self.pools[VGPR])
            self.jump(skip)
            self.start(skip, has_lanes=False)
            self.merge(SGPR, [scalars, self.pools[SGPR]])
        self.on_masks("s_mov", self.exec, saved)
        self.go_on(ends)
        self.merge(VGPR, pools)

    def loop(self, counter_bank, leave):
        self.loop_depth += 1
        header = self.go_on([self.lanes_end])
        for bank, pool in self.pools.items():
            pool[:] = [self.phi(bank, [word]) if self.random.random() < 0.5 else word for word in pool]
        counter = self.phi(counter_bank, [immediate(0)])
        self.body()
        latch, out = self.block, self.function.new_block()
        following = leave(counter, out)
        self.go_on([latch])
        for phi in header.phis:
            word = phi.defs[0]
            phi.srcs.append(following if word is counter else self.pick(word.bank)[0])
        self.jump(header)
        link_lanes(self.block, header)
        self.loop_depth -= 1
        return latch, out

    def uniform_loop(self):
        def leave(counter, out):
            following = self.compute("s_add_i32", SGPR, [counter, immediate(1)])[0]
            self.emit("s_cmp_lt_u32", [], [following, immediate(3)])
            self.jump(out, "s_cbranch_scc0")
            return following

        self.lanes_end = self.block
        latch, out = self.loop(SGPR, leave)
        self.start(out, [latch])

    def divergent_loop(self):
        def leave(counter, out):
            following = self.compute("v_xor_b32", VGPR, [immediate(1), counter])[0]
            mask = self.mask([counter, self.compute("v_and_b32", VGPR, [immediate(1), *self.pick(VGPR)])[0]])
            self.go_on(has_lanes=False)
            self.on_masks("s_and", self.exec, self.exec, mask)
            self.jump(out, "s_cbranch_execz")
            return following

        self.lanes_end = self.block
        self.go_on(has_lanes=False)
        saved = self.save_exec()
        latch, out = self.loop(VGPR, leave)
        self.start(out, has_lanes=False)
        self.on_masks("s_mov", self.exec, saved)
        self.go_on([latch])
