import base64
import functools
import io

import numpy as np
import polars as pl
import pytest
from matplotlib.image import imread
from sklearn import metrics

import assay
from assay.reports import notebook_html
from tests.reports.browsers import ChromiumTab, firefox, program
from tests.reports.samples import EXAMPLES, HOSTILE, KINDS, diagnosis, result_of

# Tables that must be scrolled sideways to be read. Only worked steps and a matrix may be.
CUT_OFF = """[...document.querySelectorAll('section > .listing .scroll')]
    .filter(box => box.scrollWidth > box.clientWidth + 1).map(box => box.ariaLabel)"""
# Numbers that a table has split over two lines.
SPLIT = r"""[...document.querySelectorAll('td')].flatMap(cell => [...cell.childNodes])
    .filter(node => node.nodeType == Node.TEXT_NODE)
    .flatMap(node => [...node.data.matchAll(/\d[\d.,]*\d/g)].filter(found => {
        const range = new Range();
        range.setStart(node, found.index);
        range.setEnd(node, found.index + found[0].length);
        return new Set([...range.getClientRects()].map(box => box.top)).size > 1;
    }).map(found => found[0]))"""


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium", "chromium-browser")
    from playwright.sync_api import sync_playwright

    quiet = ["gpu", "quic", "background-networking", "component-update", "sync"]
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{name}" for name in quiet)]
        running = playwright.chromium.launch(executable_path=chromium, args=flags)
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


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def either(request, tmp_path_factory):
    if request.param == "chromium":
        yield ChromiumTab(request.getfixturevalue("browser").new_page())
    else:
        with firefox(tmp_path_factory.mktemp("profile")) as tab:
            yield tab


def shown(tab, key):
    return tab.evaluate(f"document.querySelector('.slider [data-text={key}]').innerText")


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
    assert tab.evaluate(CUT_OFF) == tab.evaluate(SPLIT) == []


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


def test_the_slider_works_by_keyboard_and_resets(either, saved):
    either.open(saved("scores"))
    either.of("input", "focus()")
    either.press("ArrowRight")
    assert float(either.of("[data-text=threshold]", "innerText")) > 0.5
    assert "Only a trial" in either.of("[role=status]", "innerText")
    either.of("[data-go=start]", "focus()")
    either.press("Enter")
    assert either.of("[data-text=threshold]", "innerText") == "0.5"


def test_the_cheapest_threshold_is_marked_and_can_be_copied(either, saved):
    truth, score = pl.read_csv(EXAMPLES / "diagnosis.csv")["truth", "score"].to_numpy().T

    def bill(threshold):
        return np.where(score >= threshold, 5 * (1 - truth), 100 * truth).sum()

    either.open(saved("scores"))
    either.run("void (navigator.clipboard.writeText = async text => { window.copied = text })")
    either.click("[data-go=cheapest]")
    either.click(".copy button")
    keyword, threshold = either.run("window.copied").split("=")
    least = min(map(bill, score))
    assert (keyword, bill(float(threshold))) == ("threshold", least)
    assert float(either.of("[data-text=cost_total]", "innerText")) == least
    assert either.of(".copy button", "innerText") == "Copied"


def test_paper_keeps_the_slider_where_it_was_and_has_every_fold_open(either, saved):
    either.open(saved("scores"))
    either.click("[data-go=cheapest]")
    threshold = either.of("[data-text=threshold]", "innerText")
    either.click(".folds summary")
    folds = "[...document.querySelectorAll('details')].map(fold => fold.open)"
    before = either.run(folds)
    assert before[:2] == [True, False]
    paper = either.printed()
    assert f"at least {threshold} Only a trial. The rest of this page is for 0.5." in paper
    assert "SHA-256" in paper
    assert "Copy" not in paper
    assert either.of("[data-text=threshold]", "innerText") == threshold
    assert either.run(folds) == before


def test_a_long_table_unfolds_and_eight_models_fit_a_phone_and_paper(either, saved):
    either.open(saved("eight models"), width=360)
    assert either.run(CUT_OFF) == []
    assert not either.of("tr.later", "checkVisibility()")
    either.click(".rest summary")
    assert either.of("tr.later", "checkVisibility()")
    # The text of A4 is this wide, and paper has smaller letters than a screen.
    either.open(saved("eight models"), width=688)
    either.run("void (document.querySelector('main').style.cssText = 'font-size:12.5px;padding:0')")
    assert either.run(CUT_OFF) == []


def test_long_class_names_leave_room_for_the_bars_and_the_matrix(tab, saved):
    tab.goto(saved("long names").as_uri())
    assert tab.locator(".spanned td .track").first.bounding_box()["width"] > 120
    tab.set_viewport_size({"width": 360, "height": 700})
    assert tab.locator(".matrix").bounding_box()["width"] < 340
    legend = tab.locator("figure").first.locator("text").all_text_contents()
    assert legend[-5:] == ["…billing…", "…delivery…", "…returns…", "4 stronger ones", "Guessing"]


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
    labels = tab.locator(".matrix tbody th span").all_inner_texts()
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
    tab.evaluate("document.querySelectorAll('.whole').forEach(fold => fold.open = true)")
    tab.locator("input[type=range]").last.fill("0")
    assert tab.locator("[data-text=fn]").all_inner_texts() == [
        str(result_of("scores").confusion[0, 1]),
        "0",
    ]


@pytest.mark.parametrize("kind", ["scores", "regression", "comparison", "fit", "explanation"])
def test_a_notebook_cell_fits_one_screen(tab, tmp_path, kind):
    (cell := tmp_path / "cell.html").write_text(
        "<meta charset=utf-8>" + result_of(kind)._repr_html_(), encoding="utf-8"
    )
    tab.goto(cell.as_uri())
    assert 150 < tab.locator(".assay").first.bounding_box()["height"] < 900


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


def test_a_threshold_chosen_by_cost_has_one_matrix_and_one_cost(tab, tmp_path):
    result = diagnosis(threshold="auto", cost="fp=5,fn=100")
    result.save(page := tmp_path / "a.html")
    tab.goto(page.as_uri())
    assert not tab.locator(".readings").is_visible()
    tab.locator("input[type=range]").fill("0")
    counts = tab.locator(".matrix td b").all_inner_texts()
    assert counts == [str(count) for count in result.confusion.ravel()]
    assert "honest estimate" in tab.locator("section:has(.matrix)").inner_text()
    # At the lowest threshold nothing is missed, and all 357 negatives are flagged.
    (_, misses), (alarms, _) = diagnosis(threshold=result.threshold).confusion
    assert (shown(tab, "fn"), shown(tab, "fp")) == (f"-{misses}", f"+{357 - alarms}")
    assert shown(tab, "cost_total") == f"+{5 * (357 - alarms) - 100 * misses:,}"
