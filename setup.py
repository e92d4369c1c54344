"""Compiles the compile path with mypyc. Without a C compiler, the same source is installed as it is.

WAVEC_BUILD=compiled makes a missing compiler an error, and WAVEC_BUILD=uncompiled does not look for one.
"""

import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from setuptools import Distribution, Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CCompilerError, ExecError, PlatformError

PACKAGE = Path("src/wavec")
COMPILED = [
    *(
        f"{package}/**/*.py"
        for package in ("ir", "isa", "mir", "reader", "facts", "rules", "optimise", "backend", "emit")
    ),
    *(f"{module}.py" for module in ("observer", "options", "pipeline", "quoting", "target")),
]
UNCOMPILED = ["isa/semantics/**/*.py"]
BUNDLES = 16


def compiled_sources():
    def matching(patterns):
        return {path for pattern in patterns for path in PACKAGE.glob(pattern)}

    return sorted(str(path) for path in matching(COMPILED) - matching(UNCOMPILED))


def can_compile():
    """Whether the smallest extension builds."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "probe.c")
        source.write_text("#include <Python.h>\nPyMODINIT_FUNC PyInit_probe(void) { return NULL; }\n")
        command = build_ext(Distribution({"ext_modules": [Extension("probe", [str(source)])]}))
        command.build_lib = command.build_temp = folder
        try:
            command.ensure_finalized()
            command.run()
        except (CCompilerError, ExecError, PlatformError) as error:
            print(f"wavec: no C compiler works here, so the package will run uncompiled: {error}", file=sys.stderr)
            return False
    return True


def extensions():
    wanted = os.environ.get("WAVEC_BUILD")
    builds = {"bdist_wheel", "build", "build_ext"} & set(sys.argv)  # not for metadata or an editable install
    if not builds or wanted == "uncompiled" or not (wanted == "compiled" or can_compile()):
        return []
    from mypyc.build import mypycify

    # The packages that only the emulator and the prover need are not there at build time.
    arguments = ["--follow-imports=silent", *compiled_sources()]
    modules = mypycify(arguments, opt_level="2", debug_level="0", multi_file=True, group_name="wavec_native")
    library = modules[0]  # the others only import it
    library.sources = bundle_modules(library.sources)
    if sys.platform == "linux":  # most calls go into libpython
        library.extra_compile_args = [*library.extra_compile_args, "-fno-plt"]
    return modules


def bundle_modules(sources):
    """A few large C files in place of one for each module, whose common headers take longer than its code."""
    modules = [source for source in sources if Path(source).name.startswith("__native_wavec___")]
    bundles = [f"build/bundle{number}.c" for number in range(BUNDLES)]
    for number, bundle in enumerate(bundles):
        Path(bundle).write_text("".join(f'#include "{Path(each).name}"\n' for each in modules[number::BUNDLES]))
    return bundles + [source for source in sources if source not in modules]


class ParallelBuild(build_ext):
    """All the code is in one extension, whose files setuptools would compile one after another."""

    def build_extensions(self):
        compile_files = self.compiler.compile

        def compile_in_parallel(sources, *arguments, **options):
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                batches = pool.map(lambda source: compile_files([source], *arguments, **options), sources)
                return [name for batch in batches for name in batch]

        self.compiler.compile = compile_in_parallel
        self.force = True  # a bundle does not change when its modules do
        self.parallel = os.cpu_count()
        super().build_extensions()


setup(ext_modules=extensions(), cmdclass={"build_ext": ParallelBuild})
