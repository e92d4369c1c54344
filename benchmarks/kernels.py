"""Generated kernels of any size. Each takes a buffer of words and a count, and runs in workgroups of 64."""

_OPERATIONS = ("add", "xor", "mul", "sub")


def _kernel(body: list[str], result: str, name: str = "kernel") -> str:
    """`body` has the work-item's word in %x, its address in %at, and the count in %n."""
    return "\n".join(
        [
            f"define amdgpu_kernel void @{name}(ptr addrspace(1) %data, i32 %n) #0 {{",
            "entry:",
            "%group = call i32 @llvm.amdgcn.workgroup.id.x()",
            "%item = call i32 @llvm.amdgcn.workitem.id.x()",
            "%first = mul i32 %group, 64",
            "%id = add i32 %first, %item",
            "%at = getelementptr i32, ptr addrspace(1) %data, i32 %id",
            "%x = load i32, ptr addrspace(1) %at",
            *body,
            f"store i32 {result}, ptr addrspace(1) %at",
            "ret void",
            "}\n",
        ]
    )


def _module(*kernels: str) -> str:
    return "".join(kernels) + (
        "declare i32 @llvm.amdgcn.workgroup.id.x()\n"
        "declare i32 @llvm.amdgcn.workitem.id.x()\n"
        'attributes #0 = { "amdgpu-flat-work-group-size"="64,64" }\n'
    )


def _mix(values: list[str], count: int, reach: int) -> list[str]:
    """Instructions that each combine the last of `values` with the one `reach` before it, and add to them."""
    body = []
    for step in range(count):
        body.append(f"%m{step} = {_OPERATIONS[step % 4]} i32 {values[-1]}, {values[-min(reach, len(values))]}")
        values.append(f"%m{step}")
    return body


def one_block(instructions: int) -> str:
    values = ["%id", "%n", "%x"]
    body = _mix(values, instructions, 7)
    return _module(_kernel(body, values[-1]))


def divergent_branches(branches: int) -> str:
    body, value, block = [], "%x", "entry"
    for each in range(branches):
        body += [
            f"%bit{each} = and i32 {value}, {1 << each % 16}",
            f"%set{each} = icmp ne i32 %bit{each}, 0",
            f"br i1 %set{each}, label %then{each}, label %join{each}",
            f"then{each}:",
            f"%read{each} = load volatile i32, ptr addrspace(1) %at",
            f"%sum{each} = add i32 {value}, %read{each}",
            f"br label %join{each}",
            f"join{each}:",
            f"%v{each} = phi i32 [{value}, %{block}], [%sum{each}, %then{each}]",
        ]
        value, block = f"%v{each}", f"join{each}"
    return _module(_kernel(body, value))


def early_exits(exits: int) -> str:
    """All lead to one block, with a phi."""
    body, value, block, arrivals = [], "%x", "entry", []
    for each in range(exits):
        arrivals.append(f"[{value}, %{block}]")
        body += [
            f"%found{each} = icmp eq i32 {value}, {each}",
            f"br i1 %found{each}, label %exit, label %next{each}",
            f"next{each}:",
            f"%read{each} = load volatile i32, ptr addrspace(1) %at",
            f"%sum{each} = add i32 {value}, %read{each}",
        ]
        value, block = f"%sum{each}", f"next{each}"
    body += ["br label %exit", "exit:", f"%result = phi i32 {', '.join(arrivals)}, [{value}, %{block}]"]
    return _module(_kernel(body, "%result"))


def nested_branches(depth: int) -> str:
    """Each level keeps an exec mask, so even the smaller size spills."""
    body = []
    for level in range(depth):
        body += [
            f"%read{level} = load volatile i32, ptr addrspace(1) %at",
            f"%goes{level} = icmp ne i32 %read{level}, {level}",
            f"br i1 %goes{level}, label %then{level}, label %join{level}",
            f"then{level}:",
        ]
    for level in reversed(range(depth)):
        body += [f"store volatile i32 {level}, ptr addrspace(1) %at", f"br label %join{level}", f"join{level}:"]
    return _module(_kernel(body, "%x"))


def live_values(instructions: int, live: int = 400) -> str:
    """Each value is read again `live` instructions after it is made, so no order needs fewer registers."""
    values = [f"%read{each}" for each in range(live)]
    body = [f"{value} = load volatile i32, ptr addrspace(1) %at" for value in values]
    body += _mix(values, instructions, live)
    return _module(_kernel(body, values[-1]))


def nested_loops(depth: int) -> str:
    """Each loop runs %n times."""
    body, value, block = [], "%x", "entry"
    for level in range(depth):
        body += [
            f"br label %head{level}",
            f"head{level}:",
            f"%i{level} = phi i32 [0, %{block}], [%next{level}, %latch{level}]",
            f"%in{level} = phi i32 [{value}, %{block}], [%out{level}, %latch{level}]",
            f"%down{level} = add i32 %in{level}, %i{level}",
        ]
        value, block = f"%down{level}", f"head{level}"
    for level in reversed(range(depth)):
        body += [
            f"br label %latch{level}",
            f"latch{level}:",
            f"%out{level} = mul i32 {value}, %x",
            f"%next{level} = add i32 %i{level}, 1",
            f"%again{level} = icmp slt i32 %next{level}, %n",
            f"br i1 %again{level}, label %head{level}, label %exit{level}",
            f"exit{level}:",
        ]
        value = f"%out{level}"
    return _module(_kernel(body, value))


def many_functions(functions: int) -> str:
    values = ["%id", "%n", "%x"]
    body = _mix(values, 20, 3)
    return _module(*[_kernel(body, values[-1], f"kernel{each}") for each in range(functions)])


# Each with the smaller of its two sizes.
GROWTH_CASES = (
    (one_block, 5000),
    (divergent_branches, 500),
    (early_exits, 200),
    (nested_branches, 150),
    (live_values, 2000),
    (nested_loops, 5),
    (many_functions, 100),
)
