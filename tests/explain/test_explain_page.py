"""The page in headless Chromium."""

import shutil

import pytest
from conftest import require
from explained import FLOW, line, long_kernel

from wavec.cli.main import run_command

pytestmark = pytest.mark.needs("playwright")

OFFLINE = "gpu quic background-networking component-update sync"
MARKUP = "</script><img src=x onerror=alert(1)><!-- $facts &amp;"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    require(chromium, "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[f"--disable-{it}" for it in OFFLINE.split()])


@pytest.fixture
def explain(browser, tmp_path):
    """Opens the page for some IR. It must load nothing else, and its script must not fail."""
    page, requests, errors = browser.new_page(viewport={"width": 1400, "height": 900}), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))

    def open_page(text, flags=("--no-llc",), name="k.ll"):
        (tmp_path / name).write_text(text)
        assert run_command(["explain", str(tmp_path / name), "-mcpu=gfx1100", *flags]) == 0
        page.goto((tmp_path / name).with_suffix(".html").as_uri())
        return page

    yield open_page
    page.close()
    assert (len(requests), errors) == (1, [])


def click_line(page, pane, number):
    page.locator(f'#{pane} [data-number="{number}"]').last.click(position={"x": 80, "y": 8})


def is_in_view(page, pane):
    row, listing = page.locator(f"#{pane} .chosen").first.bounding_box(), page.locator(f"#{pane}").bounding_box()
    return listing["y"] <= row["y"] <= listing["y"] + listing["height"] - row["height"]


def test_lines_reasons_rules_and_passes(explain):
    page = explain(FLOW)
    click_line(page, "assembly", line("uniform"))
    assert "%scaled = mul" in page.inner_text("#ir .chosen")
    assert "Uniform" in page.inner_text("#details")

    click_line(page, "ir", line("join"))
    assert "lanes come here by different paths" in page.inner_text("#details")
    page.click(f"#details >> text=line {line('lane')}")
    assert "workitem.id" in page.inner_text("#ir .chosen")

    page.click("[data-view=rules]")
    page.click("tr:has-text('lshl-add'):has-text('applied') button")
    assert "v_lshl_add_u32" in "".join(page.locator("#assembly .chosen").all_text_contents())
    assert is_in_view(page, "ir") and is_in_view(page, "assembly")

    page.select_option("#function", "rules")
    page.click("[data-view=passes]")
    page.click("#pass-list >> text=select")
    page.wait_for_selector("text=After select")
    assert "add i32" in page.text_content("#before") and "v_lshl_add_u32" in page.text_content("#after")


def test_names_stay_text(explain):
    page = explain(FLOW.replace("@flow", f'@"{MARKUP}"').replace("%scaled", f'%"{MARKUP}"'), name="<b>&k.ll")
    click_line(page, "ir", line("after"))
    page.click("[data-view=passes]")
    page.wait_for_selector("#after >> text=onerror")
    assert page.locator("img, h1 *, option *").count() == 0
    assert page.input_value("#function") == MARKUP
    assert "<b>&k.ll" in page.title()


def test_a_long_kernel_is_linked_to_its_end(explain):
    page = explain(long_kernel(10_000, live=40))
    assert page.locator("#assembly .linked").count() > 10_000
    click_line(page, "ir", 9_990)
    assert is_in_view(page, "assembly")
    assert "more steps" in page.inner_text("#details")
    page.click("#plot", position={"x": 300, "y": 50})
    assert 2_000 < int(page.get_attribute("#ir .chosen", "data-number")) < 5_000
    assert is_in_view(page, "ir")
    assert page.evaluate("plot.getContext('2d').getImageData(0, 0, plot.width, plot.height).data.some(Boolean)")


@pytest.mark.llvm
def test_llc_alongside(explain):
    page = explain(FLOW, flags=())
    assert "v_lshl_add_u32" in page.text_content("#llc")
    page.uncheck("#show-llc")
    assert page.is_hidden("#llc")


def test_an_empty_module_and_a_missing_llc(explain):
    page = explain("", flags=("--llc", "/no/llc"))
    assert "/no/llc" in page.text_content("#llc")
    assert page.is_hidden("#summary")
