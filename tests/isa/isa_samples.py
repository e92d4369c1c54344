"""Random legal instructions, and the round trips that the tests put them through."""

import re
import subprocess

from librt.strings import BytesWriter

from wavec.isa import formats, images
from wavec.isa import modifier_names as names
from wavec.isa import opcode as op
from wavec.isa.constants import constant_type, constant_width, inline_value
from wavec.isa.encoder import encode
from wavec.isa.instruction import Instruction
from wavec.isa.legality import operands_are_legal
from wavec.isa.operands import (
    ABSENT,
    AGPR,
    CONSTANT,
    EXEC,
    FIRST_AGPR,
    FIRST_VGPR,
    NULL,
    OFF,
    SGPR,
    SYMBOL,
    VCC,
    VGPR,
    immediate,
    physical,
)


def machine_code(instruction, chip):
    writer = BytesWriter()
    displacement = (instruction.target - instruction.position) // 4 - 1 if instruction.target >= 0 else 0
    encode(instruction, chip, writer, displacement)
    return writer.getvalue()


def llvm_assemble(lines, chip):
    """For each line, its bytes or llvm-mc's complaint."""
    command = ["llvm-mc-22", "-triple=amdgcn", f"-mcpu={chip.name}", f"-mattr={chip.features}", "-show-encoding"]
    done = subprocess.run(command, input="\n".join(lines) + "\n", capture_output=True, text=True, check=False)
    refused = {int(number) - 1: why for number, why in re.findall(r"<stdin>:(\d+):\d+: error: (.*)", done.stderr)}
    listed = re.findall(r"; encoding: \[(.*)\]", done.stdout)
    codes = iter(bytes(0 if "A" in byte else int(byte, 0) for byte in text.split(",")) for text in listed)
    return [refused.get(number) or next(codes) for number in range(len(lines))]


def _register(random, slot, bank, place, size=None):
    """Each place has registers of its own, so that no operands overlap."""
    size = size or slot.size
    if bank != SGPR:
        is_high = size <= 8 and place < 4 and random.random() < 0.1
        first = (
            128 * is_high
            + (32 if size <= 16 else 48) * place
            + 2 * random.randrange(8)
            + (size == 1 and random.randrange(2))
        )
        return physical((FIRST_VGPR if bank == VGPR else FIRST_AGPR) + first, size)
    if slot.type == op.LANE_MASK and random.random() < 0.6:
        return physical(VCC, size)
    if size <= 2 and slot.role in ("src0", "src1") and slot.banks & CONSTANT and random.random() < 0.1:
        return physical(random.choice([VCC, EXEC]), size)
    return physical(16 * place + (4 * random.randrange(2) if size <= 8 else 0) + (size == 1), size)


def _constant(random, instruction, index):
    slot = instruction.opcode.srcs[index]
    if slot.type == op.FIELD:
        limits = {"literal": 0x8000, "parameter": 3, "attr": 32, "simm16": 0x8000}
        return immediate(random.randrange(16 if "gpr_idx" in instruction.opcode.name else limits.get(slot.role, 256)))
    type = constant_type(instruction, index)
    if slot.banks & SYMBOL and random.random() < 0.4:
        bits = random.getrandbits(min(31, constant_width(type, slot.size)))
        return immediate(bits << 32 if type == op.F64 else bits)
    codes = [*range(128, 209, 8), 193] + ([] if type == op.I16 else [*range(240, 248)])
    return immediate(inline_value(random.choice(codes), type, slot.size))


def _operand(random, slot, place, instruction=None):
    banks = [bank for bank in (SGPR, VGPR, VGPR, AGPR, CONSTANT, ABSENT) if bank & slot.banks]
    bank = random.choice(banks)
    if bank == CONSTANT:
        return _constant(random, instruction, len(instruction.srcs))
    return OFF if bank == ABSENT else _register(random, slot, bank, place, slot.size or random.choice([1, 2]))


def _add_vector_modifiers(random, instruction, chip):
    opcode = instruction.opcode
    negatable = sum(slot.modifiers << index for index, slot in enumerate(opcode.srcs))
    if opcode.flags & op.MATRIX and chip.has_mfma:
        instruction.fields = {"cbsz": 0, "abid": 0, "blgp": random.randrange(2) * (opcode.tied < 0)}
        if opcode.srcs[0].size == 0:
            instruction.srcs[:2] = [physical(source.register & ~1, 8) for source in instruction.srcs[:2]]
    elif "bitop3" in opcode.name:
        instruction.fields = {"bitop3": random.randrange(256)}
    elif random.random() < 0.4:
        instruction.neg = random.randrange(8) & negatable & (3 if "_iu" in opcode.name else 7)
        takes_abs = opcode.layout.format != formats.VINTERP and not re.search("_iu|wmma|_[bf][fp]8_", opcode.name)
        instruction.abs = random.randrange(8) & negatable * takes_abs
        instruction.clamp = random.random() < 0.3 and bool(opcode.flags & op.HAS_CLAMP)
        instruction.omod = random.randrange(4) if opcode.flags & op.HAS_OMOD else 0
    elif random.random() < 0.5:
        _add_extension(random, instruction, chip)


def _add_extension(random, instruction, chip):
    opcode = instruction.opcode
    if opcode.flags & op.HAS_SDWA and random.random() < 0.5:
        instruction.fields = {"src0_sel": random.randrange(7), "src1_sel": random.randrange(7), "dst_unused": 0}
        instruction.fields["dst_sel"] = 6 if opcode.tied >= 0 or "8" in opcode.name else random.randrange(7)
    elif opcode.flags & op.HAS_DPP and chip.has_dpp8 and random.random() < 0.3:
        instruction.fields = {"dpp8": random.getrandbits(24), "fi": random.randrange(2)}
    elif opcode.flags & op.HAS_DPP:
        controls = [row[1] for row in names.DPP_CONTROLS if names.has_dpp_control(row[0], chip)]
        is_wide = any(slot.size == 2 and slot.type != op.LANE_MASK for slot in opcode.defs + opcode.srcs)
        control = 0x151 if is_wide else random.choice([*controls, random.randrange(256)])
        instruction.fields = {"dpp_ctrl": control, "row_mask": random.randrange(16), "bound_ctrl": random.randrange(2)}


def _choose_op_sel(random, opcode):
    if opcode.flags & op.HAS_BYTE_SEL:
        return random.randrange(4) << (0 if len(opcode.srcs) == 1 else 2)
    if opcode.flags & op.PACKED:
        return random.randrange(1 << len(opcode.srcs))
    if not opcode.flags & op.HAS_OP_SEL or opcode.tied >= 0 or random.random() < 0.6:
        return 0
    if opcode.has_halves:
        halves = [1 << index for index, slot in enumerate(opcode.srcs) if slot.half]
        return random.choice(halves + [8 for slot in opcode.defs if slot.half])
    return 1 << int(random.choice(opcode.op_sel_bits.replace("-", "")))


def _add_memory_modifiers(random, instruction, chip):
    opcode, fields = instruction.opcode, {}
    if opcode.unit == op.BUFFER and opcode.srcs:
        fields = dict.fromkeys(random.sample(["offen", "idxen"], instruction.srcs[0].size), 1)
        fields |= {"format": random.randrange(1, 64)} if opcode.layout.format == formats.MTBUF else {}
    elif opcode.name.startswith("ds_gws"):
        instruction.srcs = [physical(source.register & ~1) for source in instruction.srcs]
    elif opcode.unit == op.EXPORT:
        fields = {"target": random.choice([0, 7, 8, 12]), "done": random.randrange(2)}
    instruction.fields = fields or None
    if opcode.unit == op.IMAGE:
        _shape_image(random, instruction, chip)
    elif opcode.srcs and opcode.layout.offset.width and "ds_nop" not in opcode.name:
        has_register = opcode.unit == op.SMEM and instruction.srcs[1] is not OFF
        instruction.offset = 0 if has_register and chip.generation < 9 else 4 * random.randrange(256)
    if opcode.srcs and op.FLAT <= opcode.unit <= op.IMAGE and "bvh" not in opcode.name:
        is_atomic = "atomic" in opcode.name
        if chip.generation < 12:
            instruction.cache = random.choice([0, 2] if is_atomic else [0, 1, 2, 3])
        else:
            instruction.cache = random.choice([0] if is_atomic else [0, 1, 2, 3, 4]) | random.randrange(4) << 3


def _shape_image(random, instruction, chip):
    name = instruction.opcode.name
    if "bvh" not in name:
        mask = 3 if "cmpswap" in name else 1 if re.search("atomic|gather|msaa", name) else random.randrange(1, 16)
        instruction.fields = {"dmask": mask}
        if chip.generation >= 10:
            instruction.fields["dim"] = 6 if "msaa" in name else random.randrange(6)
    words = images.address_words(instruction)
    instruction.srcs[0] = physical(instruction.srcs[0].register & ~1, words if words <= 12 else 16)
    data = physical(FIRST_VGPR + 200, images.data_words(instruction, chip))
    instruction.defs = [data] * len(instruction.defs)
    instruction.srcs[3:] = [data] * len(instruction.srcs[3:])


def _attempt(random, opcode, chip):
    instruction = Instruction(opcode, [], [])
    instruction.op_sel = _choose_op_sel(random, opcode)
    instruction.op_sel_hi = random.randrange(1 << len(opcode.srcs)) if opcode.flags & op.PACKED else 0
    instruction.defs = [_operand(random, slot, 5 * index) for index, slot in enumerate(opcode.defs)]
    if len(opcode.defs) == 2 and opcode.defs[1].role == "src0":
        instruction.defs[1] = physical(FIRST_VGPR + 77)
        instruction.srcs = instruction.defs[::-1]
        return instruction
    for index, slot in enumerate(opcode.srcs):
        is_tied = index == opcode.tied
        instruction.srcs.append(instruction.defs[0] if is_tied else _operand(random, slot, index + 1, instruction))
    if opcode.name.startswith("s_waitcnt_") and len(opcode.srcs) == 2:
        instruction.srcs[0] = physical(NULL)
    elif opcode.flags & op.BRANCH:
        instruction.target = 4 * random.randrange(100)
    elif opcode.unit == op.VALU:
        _add_vector_modifiers(random, instruction, chip)
    elif opcode.unit > op.VALU:
        _add_memory_modifiers(random, instruction, chip)
    return instruction


def random_instruction(random, opcode, chip):
    for _ in range(300):
        instruction = _attempt(random, opcode, chip)
        if operands_are_legal(instruction, chip):
            return instruction
    raise AssertionError(f"no legal operands were found for {opcode.name}")
