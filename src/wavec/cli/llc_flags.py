"""llc's command line: one dash or two, and a value after `=` or as the next word. argparse is too slow to import."""

import sys

from wavec.errors import UsageError
from wavec.suggest import did_you_mean

# Name: what its value is ("" for a switch, in brackets if optional), and what it does.
FLAGS = {
    "mcpu": ("CHIP", "the processor, such as gfx942 or gfx90a:xnack-; -mcpu=help lists them"),
    "mattr": ("+A,-B", "features, such as +wavefrontsize64 or +cumode"),
    "mtriple": ("TRIPLE", "default: the module's, or amdgcn-amd-amdhsa"),
    "march": ("amdgcn", "the only architecture"),
    "O": ("0|1|2|3", "the optimisation level, also as -O3; default: 2"),
    "filetype": ("asm|obj|hsaco|null", "assembly, a relocatable object, a loadable code object, or nothing"),
    "o": ("PATH", "the output, - for standard output; a folder if there are several inputs"),
    "j": ("N", "compile several inputs on N processes; 0 for one on each core"),
    "link": ("FILE,...", "bitcode or IR libraries to take missing definitions from, in order; needs llvmlite"),
    "x": ("ir|mir", "the language of the input; default: mir for .mir files and with --run-pass"),
    "amdhsa-code-object-version": ("4|5|6", "default: the module's, or 6"),
    "denormal-fp-math": ("MODE", "ieee or preserve-sign, for functions without the attribute"),
    "denormal-fp-math-f32": ("MODE", "the same, for float alone"),
    "fp-contract": ("fast|on|off", "fuse any multiply and add, those that the IR allows, or none"),
    "relocation-model": ("pic|static|dynamic-no-pic", "the code is position-independent in each"),
    "code-model": ("small", "the only one"),
    "frame-pointer": ("none", "a function keeps one only where it needs one"),
    "verify-machineinstrs": ("", "check the code after every pass"),
    "stop-after": ("PASS", "write the IR or machine IR that this pass leaves"),
    "run-pass": ("PASS,...", "read machine IR, run these passes, and write machine IR"),
    "print-after-all": ("", "print the code after every pass"),
    "remarks": ("[notable|all]", "print the rules that fired, and those that nearly did"),
    "time-passes": ("", "print the time that each pass took"),
    "stats": ("[text|json]", "print each kernel's registers, memory and occupancy"),
    "version": ("", "print the version and the kind of build"),
    "help": ("", "print this"),
}
# These choose among LLVM's own ways to the same meaning.
_WITHOUT_EFFECT = (
    "global-isel", "global-isel-abort", "fast-isel", "asm-verbose", "disable-verify", "opaque-pointers",
    "enable-misched", "enable-post-misched", "amdgpu-early-inline-all", "amdgpu-load-store-vectorizer",
    "amdgpu-scalarize-global-loads", "amdgpu-atomic-optimizer-strategy",
)  # fmt: skip
# These allow what wavec does only where the IR allows it. The code is right without them, but the user should know.
_UNUSED_PERMISSIONS = (
    "enable-unsafe-fp-math",
    "enable-no-nans-fp-math",
    "enable-no-infs-fp-math",
    "enable-no-signed-zeros-fp-math",
    "enable-no-trapping-fp-math",
    "enable-approx-func-fp-math",
)
# These decide what code is made, and llc takes them too.
CODE_FLAGS = (
    "mcpu", "mattr", "mtriple", "O", "amdhsa-code-object-version", "denormal-fp-math", "denormal-fp-math-f32",
    "fp-contract",
)  # fmt: skip
REPORT_FLAGS = ("print-after-all", "remarks", "time-passes", "stats")
_LISTS = ("mattr", "link", "run-pass")


def parse_flags(arguments: list[str], others: tuple[str, ...] = ()) -> tuple[dict[str, str], list[str]]:
    """The flags that were given with their values, and the inputs. `others` may be suggested for a wrong one."""
    flags: dict[str, str] = {}
    inputs: list[str] = []
    rest = arguments[::-1]
    while rest:
        word = rest.pop()
        if word == "--":
            return flags, inputs + rest[::-1]
        if word == "-" or not word.startswith("-"):
            inputs.append(word)
        elif not _read_flag(word, rest, flags):
            raise unknown_flag(word, [*others, *("-" + name for name in FLAGS)])
    return flags, inputs


def unknown_flag(word: str, known: list[str]) -> UsageError:
    return UsageError(f"unknown flag '{word}'{did_you_mean(word.partition('=')[0], known)}")


def _read_flag(word: str, rest: list[str], flags: dict[str, str]) -> bool:
    if word[1] in "Oj" and word[2:].isdigit():
        word = f"{word[:2]}={word[2:]}"
    name, equals, value = word.removeprefix("-").removeprefix("-").partition("=")
    name = "help" if name == "h" else name
    if name in _UNUSED_PERMISSIONS:
        print(f"wavec: warning: -{name} is not used; put fast-math flags in the IR instead", file=sys.stderr)
    elif name in FLAGS:
        shape = FLAGS[name][0]
        if not equals and shape and not shape.startswith("["):
            if not rest:
                raise UsageError(f"-{name} needs a value: {shape}")
            value = rest.pop()
        _set_flag(name, value, flags)
    return name in FLAGS or name in _UNUSED_PERMISSIONS or name in _WITHOUT_EFFECT


def _set_flag(name: str, value: str, flags: dict[str, str]) -> None:
    shape = FLAGS[name][0]
    choices = shape.strip("[]").split("|") if shape else ["true", "1", "false", "0"]
    is_optional = not shape or shape.startswith("[")
    value = value or (choices[0] if is_optional else "")
    if value not in choices and (len(choices) > 1 or shape.islower()):
        raise UsageError(f"-{name} takes {', '.join(choices)}, not '{value}'")
    if shape == "N" and not value.isdecimal():
        raise UsageError(f"-{name} takes a number, not '{value}'")
    if not shape and value in ("false", "0"):
        flags.pop(name, None)
    else:
        flags[name] = f"{flags[name]},{value}" if name in _LISTS and name in flags else value


def describe_flags() -> str:
    lines = ["usage: wavec compile [FLAGS] [FILE...]", "", "wavec-llc is the same. The default input is -.", ""]
    for name, (shape, summary) in FLAGS.items():
        value = f"[={shape[1:]}" if shape.startswith("[") else f"={shape}" if shape else ""
        lines.append(f"  {'-' + name + value:45}{summary}")
    return "\n".join(lines)
