"""Inputs for the tests of `wavec explain`. A comment marks each line that a test asks about."""

FLOW = """
define amdgpu_kernel void @flow(ptr addrspace(1) %out, ptr addrspace(4) %table, ptr %flat, i32 %n, float %f) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x() ; lane
  %scaled = mul i32 %n, %n ; uniform
  %float = fmul float %f, %f ; vector
  store volatile float %float, ptr addrspace(1) %out
  %low = icmp ult i32 %lane, %n ; compare
  br i1 %low, label %then, label %join ; split
then:
  store volatile i32 %scaled, ptr addrspace(1) %out
  br label %join
join:
  %merged = phi i32 [ %scaled, %then ], [ 7, %entry ] ; join
  store volatile i32 %merged, ptr addrspace(1) %out
  br label %loop
loop:
  %count = phi i32 [ 0, %join ], [ %next, %loop ] ; counter
  %next = add i32 %count, 3
  store volatile i32 %count, ptr addrspace(1) %out
  %again = icmp ult i32 %next, %lane ; test
  br i1 %again, label %loop, label %done ; exit
done:
  %after = xor i32 %next, %n ; after
  store volatile i32 %after, ptr addrspace(1) %out
  %old = atomicrmw xchg ptr addrspace(1) %out, i32 1 monotonic ; atomic
  store volatile i32 %old, ptr addrspace(1) %out
  ret void
}

define float @rules(float %a, float %b, float %c, i32 %x, i32 %y, ptr addrspace(1) %out) {
  %product = fmul float %a, %b
  %sum = fadd float %product, %c ; unfused
  %shifted = shl i32 %x, 3
  %index = add i32 %shifted, %y ; fused
  %plain = xor i32 %index, %y ; plain
  store i32 %plain, ptr addrspace(1) %out
  ret float %sum
}
"""


def line(mark):
    return next(number for number, text in enumerate(FLOW.split("\n"), 1) if text.endswith(f"; {mark}"))


def long_kernel(count, live=1, attributes="", prelude=""):
    """`count` operations on `live` words that are all loaded first."""
    lines = [f"define amdgpu_kernel void @long(ptr addrspace(1) %p) {attributes} {{", prelude]
    lines += [
        "%lane = call i32 @llvm.amdgcn.workitem.id.x()",
        "%at = getelementptr i32, ptr addrspace(1) %p, i32 %lane",
    ]
    lines += [f"%v{n} = load volatile i32, ptr addrspace(1) %at" for n in range(live)]
    lines += [f"%v{n} = {('mul', 'sub')[n % 2]} i32 %v{n - live}, %v{n - 1}" for n in range(live, live + count)]
    lines += [f"store volatile i32 %v{n}, ptr addrspace(1) %at" for n in range(count, live + count)]
    return "\n".join([*lines, "ret void", "}"])
