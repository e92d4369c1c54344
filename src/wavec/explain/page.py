"""The facts as one HTML page that needs nothing else."""

import base64
import gzip
import hashlib
import html
import json
from importlib.resources import files
from string import Template

from wavec.explain.facts import Facts


def write_page(facts: Facts) -> bytes:
    """Text from the input is only ever data, which the script puts into text nodes."""
    script = _read("page.js")
    passes = [{**each, "text": each["text"] and _packed(each["text"])} for each in facts["passes"]]
    page = Template(_read("page.html")).substitute(
        title=html.escape(facts["file"]),
        style=_read("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        facts=json.dumps({**facts, "passes": passes}, separators=(",", ":")).replace("<", "\\u003c"),
    )
    return page.encode(errors="replace")


def _read(name: str) -> str:
    return files("wavec.explain").joinpath(name).read_text("utf-8")


def _packed(code: str) -> str:
    """The passes are most of the page, and few are ever looked at."""
    return base64.b64encode(gzip.compress(code.encode(errors="replace"), 6, mtime=0)).decode()
