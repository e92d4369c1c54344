"""Compare a kernel's IR with its machine code, and then with the code of a kernel that is slightly different."""

from pathlib import Path

import wavec

text = Path(__file__).with_name("axpy.ll").read_text()
report = wavec.check(text, "gfx1100", block=64)
print(report)
assert report

other = wavec.compile(text.replace("float %x.i, float %y.i", "float %y.i, float %x.i"), "gfx1100")
report = wavec.check(text, "gfx1100", block=64, against=other.object())
print(report)
assert not report
