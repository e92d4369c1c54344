from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import wavec

pytestmark = pytest.mark.needs("triton")


@pytest.fixture
def client(tmp_path, monkeypatch):
    """Triton with an empty cache, and a kernel that multiplies 64 floats by a number."""
    import triton
    import triton.language as tl

    from wavec.integrations import triton as ours

    @triton.jit
    def scale(x, factor):
        place = x + tl.arange(0, 64)
        tl.store(place, tl.load(place) * factor)

    def compile(**options):
        source = triton.compiler.ASTSource(scale, {"x": "*fp32", "factor": "i32"})
        return triton.compile(source, target=ours.target("gfx1100"), options={"enable_fp_fusion": False, **options})

    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(triton.knobs.runtime, "add_stages_inspection_hook", None)
    return SimpleNamespace(compile=compile, install=ours.install, run=ours.run, hooks=triton.knobs.runtime)


def test_the_output_is_ours_even_if_llvm_has_filled_the_cache(client):
    theirs = client.compile()
    client.install()
    compiled = client.compile()
    program = wavec.compile(compiled.asm["llir"], "gfx1100")
    assert compiled.asm["amdgcn"] == program.assembly() != theirs.asm["amdgcn"]
    assert compiled.asm["hsaco"] == program.code_object()


def test_an_earlier_hook_still_runs_and_only_once(client):
    calls = []
    client.hooks.add_stages_inspection_hook = lambda *arguments: calls.append(arguments) if arguments else ("a", "b")
    client.install()
    client.install()
    client.compile()
    assert len(calls) == 1


def test_edited_assembly_is_what_runs(client, tmp_path, monkeypatch):
    from triton.runtime.cache import get_override_manager

    client.install()
    compiled, x = client.compile(), np.arange(64, dtype=np.float32)
    monkeypatch.setenv("TRITON_OVERRIDE_DIR", str(tmp_path / "override"))
    monkeypatch.setenv("TRITON_KERNEL_OVERRIDE", "1")
    monkeypatch.setenv("TRITON_ALWAYS_COMPILE", "1")
    edited = compiled.asm["amdgcn"].replace("_mul_f32", "_add_f32")
    folder = Path(get_override_manager(compiled.src.hash()).cache_dir)
    folder.mkdir(parents=True)
    (folder / "scale.amdgcn").write_text(edited)
    client.run(client.compile(), 1, x, 3)
    np.testing.assert_array_equal(x, np.arange(64) + 3)


def test_wrong_arguments_are_named(client):
    client.install()
    compiled, x = client.compile(), np.zeros(64, np.float32)
    for args, message in [
        ([x], r"takes \(x, factor\)"),
        ([x.astype(float), 3], "x must be an array of float32"),
        ([x, 2**40], "factor must be a number of type int32"),
        ([x, 2.5], "factor must be a number of type int32"),
    ]:
        with pytest.raises(wavec.LaunchError, match=message):
            client.run(compiled, 1, *args)
