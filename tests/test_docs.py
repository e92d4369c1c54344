"""Each listing in docs/ is what the compiler gives today. Run this file to rewrite them."""

import re
from pathlib import Path

import pytest
from support import checked, instructions

DOCS = Path(__file__).resolve().parents[1] / "docs"
EXAMPLE = re.compile(r"(```llvm\n(; mcpu=(\w+)[^`]*)```\s*```asm\n)([^`]*)```")
EXAMPLES = [(page.stem, found) for page in sorted(DOCS.glob("*.md")) for found in EXAMPLE.finditer(page.read_text())]


def listing(example):
    return "".join(line + "\n" for line in instructions(checked(example[2], example[3])))


@pytest.mark.parametrize("example", [found for _, found in EXAMPLES], ids=[page for page, _ in EXAMPLES])
def test_listing(example):
    assert example[4] == listing(example)


def test_links_lead_somewhere():
    for page in [*DOCS.glob("*.md"), DOCS.parent / "README.md"]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


if __name__ == "__main__":
    for page in DOCS.glob("*.md"):
        page.write_text(EXAMPLE.sub(lambda example: f"{example[1]}{listing(example)}```", page.read_text()))
