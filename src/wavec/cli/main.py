"""The `wavec` and `wavec-llc` commands."""

import gc
import os
import sys

from wavec.cli.console import report
from wavec.errors import Error, UsageError, internal_error
from wavec.suggest import did_you_mean
from wavec.version import VERSION

# A command is a module of this package with `main(arguments: list[str]) -> int`. Only the one that runs is imported.
COMMANDS = {
    "compile": ("compile", "compile LLVM IR, with llc's flags"),
    "run": ("run", "launch a kernel on the emulator"),
    "as": ("assemble", "assemble a file into an object"),
    "disasm": ("disassemble", "list the machine code of an object"),
    "explain": ("explain", "write an HTML page on how a file is compiled"),
    "check": ("check", "compare the IR with its machine code"),
    "bench": ("bench", "compare the cost of a folder of kernels with llc's"),
    "reduce": ("reduce", "shrink a file that fails"),
    "fuzz": ("fuzz", "check the compiler on random kernels"),
    "prove": ("prove", "prove the rewrite and selection rules"),
}
_EXTRAS = {"numpy": "run", "z3": "prove", "yaml": "as"}
_INTERRUPTED = 130
_PIPE_CLOSED = 141


def main() -> int:
    return _start(sys.argv[1:])


def llc_main() -> int:
    return _start(["compile", *sys.argv[1:]])


def _start(arguments: list[str]) -> int:
    if arguments[:1] != ["compile"]:
        return run_command(arguments)
    # Collecting garbage during the imports and at exit would take longer than most compilations.
    gc.disable()
    status = run_command(arguments)
    sys.stderr.flush()
    os._exit(status)


def run_command(arguments: list[str]) -> int:
    """Returns the exit status."""
    try:
        status = _dispatch(arguments)
        sys.stdout.flush()
    except Error as error:
        return report(error)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit fails again
        return _PIPE_CLOSED
    except MemoryError:
        return report(Error("out of memory"))
    except ModuleNotFoundError as error:
        if error.name not in _EXTRAS:
            raise
        return report(UsageError(f"this needs {error.name}: pip install 'wavec[{_EXTRAS[error.name]}]'"))
    except OSError as error:
        return report(Error(str(error)))
    except Exception as error:
        return report(internal_error(error, f"`wavec {arguments[0]}`"))
    return status


def _dispatch(arguments: list[str]) -> int:
    name = arguments[0] if arguments else ""
    if name in COMMANDS:
        status: int = __import__("wavec.cli." + COMMANDS[name][0], fromlist=["main"]).main(arguments[1:])
        return status
    if name in ("--version", "-version"):
        print(describe_version())
    elif name in ("--help", "-help", "-h", "help"):
        print(_usage())
    elif name:
        raise UsageError(f"unknown command '{name}'{did_you_mean(name, list(COMMANDS))}")
    else:
        raise UsageError(f"no command\n{_usage()}")
    return 0


def _usage() -> str:
    commands = "".join(f"  {name:10}{summary}\n" for name, (_, summary) in COMMANDS.items())
    return (
        f"usage: wavec COMMAND ...\n\n{commands}\nwavec COMMAND --help describes one; wavec --version gives the build."
    )


def describe_version() -> str:
    from wavec.ir import values

    return f"wavec {VERSION} ({'uncompiled' if values.__file__.endswith('.py') else 'compiled with mypyc'})"
