"""Print src/wavec/reader/intrinsics.txt: each intrinsic's effects and signature, as libLLVM declares it.

Usage: python tools/derive_intrinsics.py PATH/libLLVM.so > src/wavec/reader/intrinsics.txt
"""

import ctypes
import itertools
import re
import sys

HEADER = """\
# Made by tools/derive_intrinsics.py. Columns: name, effects, results, parameters.
# Effects: r reads memory, w writes it or has another side effect, c is convergent.
# A capital is a type that the call chooses, * is any type, and ! marks a constant argument."""

# Other targets' intrinsics, and the families that no GPU front end emits.
LEFT_OUT = re.compile(
    r"(aarch64|arm|bpf|dx|hexagon|loongarch|mips|nvvm|ppc|r600(?!\.read\.(ngroups|global|local))|riscv|s390|spv|ve|wasm|x86|xcore|vp|coro|eh|objc|seh"
    r"|matrix|amdgcn\.(cluster|tensor|cooperative)|dbg|instrprof|asan|hwasan|xray|ptrauth|gc\w+|call|preserve|loop|type|public|test|set\.loop|start"
    r"|experimental(?!\.constrained)|vector(?!\.reduce|\.reverse)|get\.active|stepvector|callbr)(\.|$)"
)
# Overloaded types are given as vectors that no signature names, and recognised again in the declaration.
MARKERS = "ABCDEF"
MARKER_LENGTH, MARKER_BITS = 14, 102
SHORT = {"half": "f16", "bfloat": "bf16", "float": "f32", "double": "f64", "ptr": "p0"}
TYPE = r"<\d+ x [^>]+>|ptr addrspace\(\d+\)|\.\.\.|\w+"


class Library:
    def __init__(self, path: str) -> None:
        self.library = ctypes.CDLL(path)

    def call(self, name: str, *args: object) -> ctypes.c_void_p:
        function = getattr(self.library, f"LLVM{name}")
        function.restype = ctypes.c_void_p
        return ctypes.c_void_p(function(*args))

    def text(self, name: str, *args: object) -> str:
        return ctypes.string_at(self.call(name, *args)).decode()

    def vector(self, element: ctypes.c_void_p) -> ctypes.c_void_p:
        return self.call("VectorType", element, MARKER_LENGTH)

    def pointer(self) -> ctypes.c_void_p:
        return self.call("PointerType", self.call("Int8Type"), 0)

    def declare(self, number: int, overloads: list[ctypes.c_void_p]) -> str:
        """The text of a module that declares the intrinsic."""
        module = self.call("ModuleCreateWithName", b"")
        count = len(overloads) if self.library.LLVMIntrinsicIsOverloaded(number) else 0
        self.call("GetIntrinsicDeclaration", module, number, (ctypes.c_void_p * len(overloads))(*overloads), count)
        return self.text("PrintModuleToString", module)


def short_name(type: str) -> str:
    for index, marker in enumerate(MARKERS):
        if type == f"<{MARKER_LENGTH} x i{MARKER_BITS + 2 * index}>":
            return marker
    if re.match(rf"<{MARKER_LENGTH} x|i1[01]\d$", type):
        return "*"
    if vector := re.fullmatch(r"<(\d+) x (.+)>", type):
        return f"v{vector[1]}{short_name(vector[2])}"
    return SHORT.get(type) or re.sub(r"ptr addrspace\((\d+)\)", r"p\1", type)


def effects(attributes: str) -> str:
    found = re.search(r"memory\((.*?)\)", attributes)
    memory = found[1] if found else "readwrite"
    writes = "write" in memory or "noreturn" in attributes
    return ("r" * ("read" in memory) + "w" * writes + "c" * ("convergent" in attributes)) or "-"


def signature(module: str) -> tuple[list[str], list[str]]:
    declaration = re.search(r"declare (.*?) @[^(]+\((.*)\)", module)
    assert declaration is not None
    result = re.sub(r"\b(noundef|nonnull|noalias|align \d+|range\(.*?\)|nofpclass\(.*?\)) ", "", declaration[1])
    params = re.sub(r"(captures|range)\(.*?\)", "", declaration[2]).split(", ") if declaration[2] else []
    return re.findall(TYPE, result), params


def row(llvm: Library, number: int) -> str:
    markers = [llvm.call("IntType", MARKER_BITS + 2 * index) for index in range(len(MARKERS))]
    results, params = signature(llvm.declare(number, [llvm.vector(marker) for marker in markers]))
    results = [short_name(type) for type in results]
    params = [short_name(re.findall(TYPE, param)[0]) for param in params]
    # Only a declaration with types of the right kinds gets its attributes.
    kinds = [llvm.vector(llvm.call("Int32Type")), llvm.vector(llvm.call("FloatType")), llvm.pointer()]
    choices = itertools.product(kinds, repeat=len(set(MARKERS) & {*results, *params}))
    modules = (llvm.declare(number, [*choice, *kinds]) for choice in choices)
    module = next((module for module in modules if "attributes #" in module), "")
    for index, param in enumerate(signature(module)[1] if module else []):
        params[index] += "!" * ("immarg" in param)
    return f"{effects(module.partition('attributes #')[2])} {','.join(results)} {','.join(params) or 'void'}"


def main() -> None:
    llvm = Library(sys.argv[1])
    last = b"llvm.xcore.waitevent"
    print(HEADER)
    for number in range(1, llvm.library.LLVMLookupIntrinsicID(last, len(last))):
        name = llvm.text("IntrinsicGetName", number, ctypes.byref(ctypes.c_size_t())).removeprefix("llvm.")
        if not LEFT_OUT.match(name):
            print(name, row(llvm, number))


if __name__ == "__main__":
    main()
