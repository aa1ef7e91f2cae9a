import base64
import functools
import io
import os
import shutil

import numpy as np
import polars as pl
import pytest
from matplotlib.image import imread
from sklearn import metrics

import assay
from assay.reports import notebook_html
from tests.reports.samples import EXAMPLES, HOSTILE, KINDS, diagnosis, result_of


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    quiet = ["gpu", "quic", "background-networking", "component-update", "sync"]
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{name}" for name in quiet)]
        running = playwright.chromium.launch(executable_path=program, args=flags)
        yield running
        running.close()


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")

    @functools.cache
    def save(kind):
        result_of(kind).save(path := folder / f"{kind}.html")
        return path

    return save


@pytest.fixture(scope="module")
def watched(browser):
    """A tab, and every console message, dialog and request beyond the file that it has seen."""
    page, trouble = browser.new_page(), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda asked: asked.is_navigation_request() or trouble.append(asked.url))
    return page, trouble


@pytest.fixture
def tab(watched):
    page, trouble = watched
    trouble.clear()
    page.emulate_media(media="screen", color_scheme="light")
    page.set_viewport_size({"width": 1000, "height": 700})
    yield page
    assert not trouble


def shown(tab, key):
    return tab.evaluate(f"document.querySelector('[data-text={key}]').innerText")


def style_of(tab, selector, name):
    return tab.locator(selector).first.evaluate(f"node => getComputedStyle(node).{name}")


@pytest.mark.parametrize("kind", KINDS)
def test_each_page_is_small_silent_and_fits_a_phone(tab, saved, kind):
    assert saved(kind).stat().st_size < 500_000
    tab.set_viewport_size({"width": 360, "height": 700})
    tab.goto(saved(kind).as_uri())
    tab.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    assert tab.locator("h1").count() == 1
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
    assert tab.evaluate("[...document.images].every(image => image.naturalWidth > 0)")


def test_the_slider_gives_what_python_gives_at_each_threshold(tab, saved):
    table = pl.read_csv(EXAMPLES / "diagnosis.csv")
    truth, score = table["truth"].to_numpy(), table["score"].to_numpy()
    tab.goto(saved("scores").as_uri())
    slider, seen = tab.locator("input[type=range]"), set()
    for stop in range(3, int(slider.get_attribute("max")), 17):
        slider.fill(str(stop))
        seen.add(threshold := float(shown(tab, "threshold")))
        flagged = score >= threshold
        tn, fp, fn, tp = metrics.confusion_matrix(truth, flagged).ravel()
        assert [int(shown(tab, cell)) for cell in ("tp", "fn", "fp", "tn")] == [tp, fn, fp, tn]
        for name in ("recall", "precision", "f1", "accuracy"):
            expected = 100 * getattr(metrics, f"{name}_score")(truth, flagged)
            assert float(shown(tab, name).rstrip("%")) == pytest.approx(expected, abs=0.0501)
        assert float(shown(tab, "cost_total").replace(",", "")) == 5 * fp + 100 * fn
    assert len(seen) > 5
    assert diagnosis(threshold=threshold).confusion.tolist() == [[tp, fn], [fp, tn]]


def test_the_slider_works_by_keyboard_and_resets(tab, saved):
    tab.goto(saved("scores").as_uri())
    tab.locator("input[type=range]").press("ArrowRight")
    assert float(shown(tab, "threshold")) > 0.5
    assert "Only a trial" in tab.get_by_role("status").inner_text()
    tab.keyboard.press("Tab")
    tab.keyboard.press("Enter")
    assert shown(tab, "threshold") == "0.5"


def test_a_page_reads_without_its_script(browser, saved):
    tab = browser.new_page(java_script_enabled=False)
    tab.goto(saved("scores").as_uri())
    assert int(tab.inner_text("[data-text=tp]")) == result_of("scores").confusion[0, 0]
    assert not tab.locator("input[type=range]").is_visible()
    tab.close()


def test_figures_turn_dark_with_the_page_but_paper_stays_light(tab, saved):
    tab.goto(saved("scores").as_uri())
    light = style_of(tab, "figure text", "fill")
    tab.emulate_media(color_scheme="dark")
    assert style_of(tab, "figure text", "fill") != light
    tab.emulate_media(media="print")
    assert style_of(tab, "figure text", "fill") == light


def test_users_text_stays_text(tab, saved):
    tab.goto(saved("hostile classes").as_uri())
    labels = tab.locator(".matrix tbody th").all_inner_texts()
    assert sorted(labels) == sorted(label.replace("\x1b", r"\x1b") for label in HOSTILE)
    assert (tab.locator("script").count(), tab.locator("img").count()) == (1, 0)
    tab.goto(saved("hostile scores").as_uri())
    assert f"Share that were '{HOSTILE[3]}'" in tab.locator("figure text").all_text_contents()


def test_reports_in_a_notebook_leave_it_and_each_other_alone(tab, tmp_path):
    host = (
        "<meta charset=utf-8><div id=host><h1>a</h1><table class=data><tr><td class=dot>b</table>"
    )
    host += "<p class=quiet>c</p><svg><path d='M0 0L5 5'/></svg><details></details></div>"
    looks = """[document.documentElement, document.body, ...document.querySelectorAll('#host *')]
        .map(node => getComputedStyle(node))
        .map(style => [...style].filter(name => !/size|height|width|origin/.test(name))
            .map(name => style.getPropertyValue(name)))"""
    (bare := tmp_path / "bare.html").write_text(host)
    cells = [notebook_html(result_of("scores")) for _ in range(2)]
    (full := tmp_path / "full.html").write_text(host + "".join(cells), encoding="utf-8")
    tab.goto(bare.as_uri())
    before = tab.evaluate(looks)
    tab.goto(full.as_uri())
    assert tab.evaluate(looks) == before
    ids = tab.evaluate("[...document.querySelectorAll('[id]')].map(node => node.id)")
    assert len(set(ids)) == len(ids) > 2
    tab.locator("input[type=range]").last.fill("0")
    assert tab.locator("[data-text=fn]").all_inner_texts() == [
        str(result_of("scores").confusion[0, 1]),
        "0",
    ]


def test_the_same_result_gives_the_same_file(saved, tmp_path):
    result_of("regression").save(again := tmp_path / "again.html")
    assert again.read_bytes() == saved("regression").read_bytes()


def test_pixels_are_shown_as_the_pictures_they_are(tab, saved):
    tab.goto(saved("pixels").as_uri())
    addresses = tab.evaluate("[...document.images].map(image => image.src)")
    why = result_of("pixels")
    rows = [why.query, *(near.values for near in why.neighbors)]
    for address, row in zip(addresses, rows, strict=True):
        shades = imread(io.BytesIO(base64.b64decode(address.partition(",")[2])))[..., 0]
        np.testing.assert_allclose(16 * (1 - shades), np.reshape(row, (8, 8)), atol=0.2)


def test_a_gauge_puts_its_bar_on_the_side_of_the_target_that_its_verdict_says(tab, tmp_path):
    needs = ["recall>=0.7", "recall>=0.87", "recall>=0.99", "flagged<=0.6", "flagged<=0.2"]
    assay.from_counts(tp=80, fn=10, fp=5, tn=105, require=needs).save(page := tmp_path / "a.html")
    tab.goto(page.as_uri())
    found = tab.evaluate("""[...document.querySelectorAll('.gauge')].map(gauge => {
        const box = part => gauge.querySelector(part).getBoundingClientRect();
        const [bar, zone] = [box('.bar'), box('.zone')];
        const inside = [bar.left, bar.right].filter(end => zone.left <= end && end <= zone.right);
        return [gauge.querySelector('.badge').innerText, inside.length];
    })""")
    assert found == [["Fail", 0], ["Fail", 0], ["Unproven", 1], ["Pass", 2], ["Pass", 2]]


def test_counts_held_out_from_a_chosen_threshold_are_not_replaced_by_the_slider(tab, tmp_path):
    result = diagnosis(threshold="auto", cost="fp=5,fn=100")
    result.save(page := tmp_path / "a.html")
    tab.goto(page.as_uri())
    tab.locator("input[type=range]").fill("0")
    counts = tab.locator(".matrix").first.locator("td b").all_inner_texts()
    assert counts == [str(count) for count in result.confusion.ravel()]
