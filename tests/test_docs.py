"""The manual is true: its commands and scripts run, and its listings are what the compiler gives today.

Run this file to rewrite the listings.
"""

import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from support import checked, instructions, kernel

from wavec.cli.llc_flags import describe_flags
from wavec.cli.main import COMMANDS, run_command

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
EXAMPLE = re.compile(r"(```llvm\n(; mcpu=(\w+)[^`]*)```\s*```asm\n)([^`]*)```")
EXAMPLES = [(page.stem, found) for page in sorted(DOCS.glob("*.md")) for found in EXAMPLE.finditer(page.read_text())]
SCRIPT_IN_A_SENTENCE = re.compile(r"`(python [^`]+|tools/\w+\.py[^`]*)`")
FLAG = re.compile(r"(?<= )--?([a-zA-Z][\w-]*)")

RUN_BY_CI = ("tools/setup.sh", "tools/test.sh", "python -m tools.opcode_tables")
# What would take minutes runs on less, and a folder of kernels is the examples. tests/prove proves every rule.
SHORT_FORMS = {
    r"FOLDER(\.\.\.)?|\bkernels/": "examples/",
    r"--count \d+": "--count 2",
    r"--probes \d+": "--probes 50",
    r"^wavec prove +#": "wavec prove vector-field-at #",
    r"^tools/accuracy.py": r"\g<0> --mcpu gfx1100 --count 64",
    r"^python tools/fuzz_readers.py \w+": r"\g<0> --seconds 1 --folder fuzz",
    r"^python benchmarks/growth.py": r"\g<0> --match nested --runs 1 | grep nested",  # its status rests on a timing
    r"^python benchmarks/interfaces.py": r"\g<0> --match disasm",
}
NEEDS = {
    r"\w-22 |wavec bench|calibrate": pytest.mark.llvm,
    "triton": pytest.mark.needs("triton"),
    "tinygrad": pytest.mark.needs("tinygrad"),
    "fuzz_readers": pytest.mark.needs("atheris"),
}


def listing(example):
    return "".join(line + "\n" for line in instructions(checked(example[2], example[3])))


@pytest.mark.parametrize("example", [found for _, found in EXAMPLES], ids=[page for page, _ in EXAMPLES])
def test_listing(example):
    assert example[4] == listing(example)


def blocks(text, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", text, re.S))


def shell_script(page):
    """The page's blocks in order, and then the scripts that its sentences name."""
    text = page.read_text()
    script = blocks(text, "sh") + "".join(f"{line}\n" for line in SCRIPT_IN_A_SENTENCE.findall(text))
    for pattern, short in SHORT_FORMS.items():
        script = re.sub(pattern, short, script, flags=re.M)
    return "".join(line for line in script.splitlines(keepends=True) if not line.startswith(RUN_BY_CI))


def case(name, script):
    marks = [mark for pattern, mark in NEEDS.items() if re.search(pattern, script)]
    return pytest.param(script, marks=marks, id=name)


def shell_cases():
    return [case(page.stem, script) for page in PAGES if (script := shell_script(page))]


def python_cases():
    """The blocks under one heading are one script."""
    sections = [(page, section) for page in PAGES for section in page.read_text().split("\n## ")]
    return [case(page.stem, script) for page, section in sections if (script := blocks(section, "python"))]


@pytest.fixture
def run(tmp_path):
    """Runs a command as if in the checkout, where the reader also has the files that the pages speak of."""
    for name in ("examples", "tools", "benchmarks"):
        (tmp_path / name).symlink_to(ROOT / name)
    refused = "%f = sitofp i32 %x to float\n%y = call float @llvm.tan(float %f)\nstore float %y, ptr addrspace(1) %out"
    (tmp_path / "failing.ll").write_text(kernel(refused + "\nret void"))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "TRITON_HOME": str(tmp_path)}

    def run_here(*command):
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]

    return run_here


@pytest.mark.parametrize("script", shell_cases())
def test_commands_run(run, script):
    run("sh", "-exc", script)


@pytest.mark.parametrize("script", python_cases())
def test_python_runs(run, tmp_path, script):
    (tmp_path / "script.py").write_text(script)
    run(sys.executable, "script.py")


@pytest.mark.parametrize("command", RUN_BY_CI)
def test_ci_runs_the_rest(command):
    assert f"{command}\n" in (ROOT / ".ci/run").read_text()


@pytest.mark.parametrize("command", COMMANDS)
def test_flags_named_in_sentences_exist(command, capsys):
    with suppress(SystemExit):
        run_command([command, "--help"])
    known = set(FLAG.findall(capsys.readouterr().out + describe_flags()))
    for page in PAGES:
        for words in re.findall(rf"`wavec {command}\b([^`]*)`", page.read_text()):
            assert set(FLAG.findall(words)) <= known, f"{page.name}: wavec {command}{words}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name} links to {target}"
            assert not anchor or anchor in anchors(path), f"{page.name} links to {target}#{anchor}"


if __name__ == "__main__":
    for page in DOCS.glob("*.md"):
        page.write_text(EXAMPLE.sub(lambda example: f"{example[1]}{listing(example)}```", page.read_text()))
