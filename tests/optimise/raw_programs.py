"""Random kernels in the style of `clang -O0`: every variable is an alloca, and every pointer is flat."""

import random

SIZES = {"i8": 1, "i16": 2, "i32": 4, "float": 4, "i64": 8, "<2 x i32>": 8}
VARIABLES = ["%a", "%b", "%c"]
# Each points to at least 64 bytes of the lane's own. %near overlaps %mine by an amount that only the run knows.
REGIONS = ["%mine", "%mine", "%near", "%other", "%array", "%array", "%record", "%lds"]

PROLOGUE = """
  %a = alloca i32
  %b = alloca i32
  %c = alloca i32
  %held = alloca ptr
  %array = alloca [16 x i32], align 8
  %record = alloca [16 x i32], align 8
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %mine = getelementptr inbounds [128 x i8], ptr %out, i32 %id
  %other = getelementptr inbounds [128 x i8], ptr %apart, i32 %id
  %shift = and i32 %n, 8
  %near = getelementptr inbounds i8, ptr %mine, i32 %shift
  %lds = getelementptr inbounds [64 x i8], ptr addrspacecast (ptr addrspace(3) @lds to ptr), i32 %id
  store i32 %id, ptr %a
  store i32 %n, ptr %b
  store i32 5, ptr %c
  store ptr %mine, ptr %held
  call void @llvm.memset.p0.i64(ptr %array, i8 3, i64 64, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %record, ptr %other, i64 64, i1 false)
  store <16 x i32> zeroinitializer, ptr %lds, align 4
"""

HELPERS = """
@lds = internal addrspace(3) global [1024 x i32] undef, align 8
define internal i32 @exchange(ptr %p, i32 %x) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  %old = load i32, ptr %p
  %small = icmp ult i32 %x, 9
  br i1 %small, label %early, label %late
early:
  ret i32 %old
late:
  %new = load i32, ptr %slot
  store i32 %new, ptr %p
  ret i32 7
}
"""


class Writer:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.regions = self.rng.sample(REGIONS, self.rng.randint(1, 4))
        self.allocas, self.lines = [], []
        self.counters, self.exits = [], []
        self.names = 0

    def name(self):
        self.names += 1
        return f"n{self.names}"

    def value(self, text):
        name = "%" + self.name()
        self.lines.append(f"{name} = {text}")
        return name

    def start(self, label):
        self.lines += [f"br label %{label}", f"{label}:"]

    def address(self, size):
        region = self.rng.choice(self.regions)
        if self.rng.random() < 0.1:
            region = self.value("load ptr, ptr %held")
        chance = self.rng.random()
        if chance < 0.5 and self.counters and size <= 4:
            index = self.value(f"add nsw i32 {self.counter()}, {self.rng.randrange(4)}")
            index = self.value(f"and i32 {index}, 15") if self.counters[-1][1] > 12 else index
        elif chance > 0.9:
            index = self.value(f"and i32 {self.expression(0)}, 7")
        else:
            index = self.rng.randrange(6)
        return self.value(f"getelementptr inbounds [{size} x i8], ptr {region}, i32 {index}")

    def counter(self):
        return self.value(f"load i32, ptr {self.counters[-1][0]}")

    def converted(self, value, source, target):
        narrow, wide = (f"i{8 * SIZES[type]}" for type in (source, target))
        value = self.value(f"bitcast {source} {value} to {narrow}")
        if narrow != wide:
            value = self.value(f"{'zext' if SIZES[source] < SIZES[target] else 'trunc'} {narrow} {value} to {wide}")
        return self.value(f"bitcast {wide} {value} to {target}")

    def access_type(self):
        return self.rng.choice([*SIZES, "i32", "i32", "i32"])

    def expression(self, depth=2):
        kind = self.rng.randrange(6 if depth else 2)
        if kind == 0:
            return self.value(f"load i32, ptr {self.rng.choice(VARIABLES)}")
        if kind == 1:
            return self.counter() if self.counters else str(self.rng.randrange(20))
        if kind < 4:
            type = self.access_type()
            return self.converted(self.value(f"load {type}, ptr {self.address(SIZES[type])}"), type, "i32")
        op = self.rng.choice(["add", "xor", "mul", "sub"])
        return self.value(f"{op} i32 {self.expression(depth - 1)}, {self.expression(depth - 1)}")

    def condition(self):
        return self.value(f"icmp ne i32 {self.value(f'and i32 {self.expression(1)}, {self.rng.choice([1, 3])}')}, 0")

    def statements(self, depth):
        for _ in range(self.rng.randint(1, 4)):
            simple = [self.assign, self.assign, self.store, self.store, self.store, self.call, self.copy, self.point]
            self.rng.choice(simple + [self.choose, self.choose, self.loop, self.loop, self.leave] * (depth > 0))(depth)

    def assign(self, _):
        self.lines.append(f"store i32 {self.expression()}, ptr {self.rng.choice(VARIABLES)}")

    def store(self, _):
        type = self.access_type()
        stored = self.converted(self.expression(), "i32", type)
        self.lines.append(f"store {type} {stored}, ptr {self.address(SIZES[type])}")

    def call(self, _):
        result = self.value(f"call i32 @exchange(ptr {self.address(4)}, i32 {self.expression(1)})")
        self.lines.append(f"store i32 {result}, ptr %c")

    def copy(self, _):
        sides = f"ptr {self.address(2)}, ptr {self.address(1)}"
        self.lines.append(f"call void @llvm.memmove.p0.p0.i32({sides}, i32 {self.rng.randrange(20)}, i1 false)")

    def point(self, _):
        self.lines.append(f"store ptr {self.rng.choice(self.regions)}, ptr %held")

    def choose(self, depth):
        conditions = [self.condition()] * self.rng.choice([1, 1, 3])
        for condition in conditions:
            yes, no, join = self.name(), self.name(), self.name()
            if self.rng.random() < 0.3:
                second = self.name()
                self.lines += [f"br i1 {condition}, label %{second}, label %{self.rng.choice([yes, no])}", f"{second}:"]
                condition = self.condition()
            self.lines += [f"br i1 {condition}, label %{yes}, label %{no}", f"{yes}:"]
            self.rng.choice([self.assign, self.statements])(depth - 1)
            self.lines += [f"br label %{join}", f"{no}:"]
            if self.rng.random() < 0.4:
                self.assign(0)
            self.start(join)
            if self.rng.random() < 0.5:
                self.assign(0)

    def leave(self, _):
        if self.exits:
            stay = self.name()
            self.lines += [f"br i1 {self.condition()}, label %{self.rng.choice(self.exits)}, label %{stay}", f"{stay}:"]

    def loop(self, depth):
        slot, head, body, step, end = "%" + self.name(), self.name(), self.name(), self.name(), self.name()
        most = self.rng.choice([0, 1, 2, 3, 7] if self.counters else [2, 5, 12, 23, 40])
        bound = self.value("and i32 %n, 3") if self.rng.random() < 0.3 else most
        is_downward = self.rng.random() < 0.25
        self.allocas.append(f"{slot} = alloca i32")
        self.lines.append(f"store i32 {bound if is_downward else 0}, ptr {slot}")
        self.counters.append((slot, most))
        self.exits += [step, end]
        self.start(head)
        predicate = "sgt" if is_downward else self.rng.choice(["slt", "ult", "sle"])
        test = self.value(f"icmp {predicate} i32 {self.counter()}, {0 if is_downward else bound}")
        self.lines += [f"br i1 {test}, label %{body}, label %{end}", f"{body}:"]
        self.statements(depth - 1)
        self.start(step)
        following = self.value(
            f"add nsw i32 {self.counter()}, {self.rng.choice([1, 1, 3]) * (-1 if is_downward else 1)}"
        )
        self.lines += [f"store i32 {following}, ptr {slot}", f"br label %{head}", f"{end}:"]
        self.counters.pop()
        del self.exits[-2:]

    def publish(self):
        for index, variable in enumerate(VARIABLES):
            address = self.value(f"getelementptr i32, ptr %other, i32 {28 + index}")
            self.lines.append(f"store i32 {self.value(f'load i32, ptr {variable}')}, ptr {address}")
        total = "zeroinitializer"
        for region in ("%array", "%record", "%lds"):
            total = self.value(f"add <16 x i32> {total}, {self.value(f'load <16 x i32>, ptr {region}, align 4')}")
        self.lines.append(f"store <16 x i32> {total}, ptr {self.value('getelementptr i8, ptr %mine, i32 64')}, align 4")


def raw_kernel(seed):
    writer = Writer(seed)
    writer.statements(3)
    writer.statements(2)
    writer.publish()
    header = "define amdgpu_kernel void @f(ptr align 16 %out, ptr noalias align 16 %apart, i32 %n) {"
    return "\n".join([HELPERS, header, *writer.allocas, PROLOGUE, *writer.lines, "ret void", "}"])
