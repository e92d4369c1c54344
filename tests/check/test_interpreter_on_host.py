"""The interpreter against LLVM's own meaning: random arithmetic and control flow, run on the host by lli."""

import subprocess
from functools import partial
from random import Random

import numpy as np
import pytest

from wavec.ir import types
from wavec.isa.chips import find_chip
from wavec.options import Options
from wavec.reader import read_module
from wavec.verify.compare import Comparison, Observed
from wavec.verify.generator.flow import Flow
from wavec.verify.generator.writer import Operand, is_float
from wavec.verify.inputs import STYLES, Constants, Inputs
from wavec.verify.interpreter.data import Data, Undefined, recut
from wavec.verify.interpreter.launch import Launch
from wavec.verify.trial import Trial, packed

LANES = 32
FUNCTIONS = 60


class Portable(Flow):
    """A function that returns several of its values."""

    def __init__(self, seed, declarations):
        super().__init__(Random(seed), declarations)
        self.choose_palette()
        self.branchiness, self.budget = self.random.choice((0, 0.3)), 10
        self.params = [Operand(f"%a{n}", t, sure=not is_float(t)) for n, t in enumerate([types.I32, *self.palette * 2])]
        self.scope, self.shared_word = list(self.params), self.params[0]
        self.statements(self.budget)
        results = [each for each in self.scope if each.type.count == 1 or each.type.scalar.bits % 8 == 0]
        # With four integers the result goes through memory, not the x87 stack, which would quiet NaNs.
        self.results = sorted(results, key=lambda each: not each.used)[-8:] + [self.shared_word] * 4
        whole = Operand("poison", types.struct([each.type for each in self.results]))
        for index, each in enumerate(self.results):
            whole = self.make(whole.type, f"insertvalue {whole}, {each}, {index}")
        self.do(f"ret {whole}")
        self.name, self.result = f"f{seed}", whole.type
        header = f"define {whole.type.name} @{self.name}({', '.join(map(str, self.params))}) noinline {{"
        self.text = "\n".join([header, *self.lines, "}"])

    def effect(self):
        self.expression()

    def publish(self, values):
        pass


def interpret(module, name):
    function, launch = module.functions[name], Launch((1, 1, 1), (LANES, 1, 1), LANES)
    failures = np.zeros(LANES, np.int64)
    while True:
        trial = Trial(module, function, Options(find_chip("gfx1100")), launch, 100_000)
        try:
            trial.run(partial(Inputs, 1, STYLES[0], Constants([function]), failures))
        except Undefined as error:
            failures[error.lanes] += 1
        else:
            return trial


def driver(portable, trial):
    """Calls the function once for each lane, and writes each result's bytes to standard output."""
    name, tables, lines, args = portable.name, [], [], []
    for index, (param, held) in enumerate(zip(portable.params, trial.arguments)):
        content = packed(param.type, held)
        escaped = "".join(f"\\{byte:02X}" for byte in content.tobytes())
        tables.append(f'@{name}.{index} = constant [{content.size} x i8] c"{escaped}"')
        lines.append(f"%p{index} = getelementptr [{param.type.size} x i8], ptr @{name}.{index}, i32 %lane")
        lines.append(f"%x{index} = load {param.type.name}, ptr %p{index}, align 1")
        args.append(f"{param.type.name} %x{index}")
    lines.append(f"%all = call {portable.result.name} @{name}({', '.join(args)})")
    for index, each in enumerate(portable.results):
        lines.append(f"%r{index} = extractvalue {portable.result.name} %all, {index}")
        lines.append(f"store {each.type.name} %r{index}, ptr @room, align 1")
        lines.append(f"call i64 @write(i32 1, ptr @room, i64 {each.type.store_size})")
    body = "\n".join(lines)
    return "\n".join(tables) + (
        f"\ndefine void @{name}.all() {{\nentry:\nbr label %loop\nloop:\n%lane = phi i32 [0, %entry], [%next, %loop]\n"
        f"{body}\n%next = add i32 %lane, 1\n%more = icmp ult i32 %next, {LANES}\n"
        "br i1 %more, label %loop, label %end\nend:\nret void\n}"
    )


def run_on_host(portables, trials, declarations):
    calls = "\n".join(f"call void @{each.name}.all()" for each in portables)
    program = [
        *declarations,
        "@room = global [256 x i8] zeroinitializer\ndeclare i64 @write(i32, ptr, i64)",
        *[each.text for each in portables],
        *map(driver, portables, trials),
        f"define i32 @main() {{\n{calls}\nret i32 0\n}}",
    ]
    return subprocess.run(["lli-22", "-O1"], input="\n".join(program).encode(), capture_output=True, check=True).stdout


@pytest.mark.llvm
def test_the_interpreter_agrees_with_lli(first_seed=0):
    declarations = set()
    portables = [Portable(seed, declarations) for seed in range(first_seed, first_seed + FUNCTIONS)]
    module = read_module("\n".join([*declarations, *[each.text for each in portables]]).encode())
    trials = [interpret(module, each.name) for each in portables]
    output = np.frombuffer(run_on_host(portables, trials, declarations), np.uint8).astype(np.uint64)
    compared = 0
    for portable, trial in zip(portables, trials):
        ends = np.cumsum([each.type.store_size for each in portable.results])
        rows, output = np.split(output, [LANES * ends[-1]])
        pieces = np.split(rows.reshape(LANES, -1).T, ends[:-1])
        results = [recut(Data(p), 8, r.type.scalar.bits, r.type.count) for p, r in zip(pieces, portable.results)]
        print(portable.text)
        Comparison(trial).check(Observed({}, {}, results))
        compared += Comparison(trial).count() / (LANES * ends[-1])
    assert not len(output)
    assert compared / FUNCTIONS > 0.9, "too much was written off as poison"
