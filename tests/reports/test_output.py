import io
import json

import matplotlib
import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

import assay
from assay import reports
from assay.reports.blocks import Frequencies
from assay.reports.layout import lay_out
from tests.reports.samples import EXAMPLES, diagnosis, result_of


@pytest.mark.parametrize("name", ["report.pdf", "report", "nowhere/report.html"])
def test_a_name_that_cannot_be_written_is_refused_at_once(name, tmp_path):
    with pytest.raises(assay.InputError, match=r"End the name with \.html|there is no folder"):
        reports.check_output(tmp_path / name)


def test_json_is_strict(tmp_path):
    result_of("undefined").save(path := tmp_path / "REPORT.JSON")
    data = json.loads(path.read_bytes(), parse_constant=pytest.fail)
    assert data["metrics"]["precision"]["value"] is None


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    (path := tmp_path / "report.md").write_text("old")
    monkeypatch.setattr("assay.reports.markdown_text", lambda report: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        result_of("counts").save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("tp", "fn", "expected"),
    [
        (97, 3, ("Of 100 ", "97 are caught", "3 are missed")),
        (998, 2, ("Of 1,000 ", "998 are caught", "2 are missed")),
        (1, 9999, ("Of 10,000 ", "1 is caught", "9,999 are missed")),
        (70, 0, ("Of 100 ", "100 are caught", "0 are missed")),
    ],
)
def test_natural_frequencies_never_round_a_miss_away(tp, fn, expected):
    report = lay_out(assay.from_counts(tp=tp, fn=fn, fp=1, tn=9))
    blocks = (block for section in report.sections for block in section.blocks)
    first = next(block for block in blocks if isinstance(block, Frequencies)).items[0]
    assert (first.group[: len(expected[0])], first.right, first.wrong) == expected


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("counts", "confusion"),
        (
            "scores",
            "roc confusion cost_curve subgroups decision precision_recall calibration threshold",
        ),
        ("hostile classes", "confusion classes subgroups"),
        ("regression", "predicted subgroups residuals errors bias"),
        ("comparison", "differences models roc precision_recall"),
        ("explanation", "neighbors distances"),
        ("pixels", "neighbors"),
        ("fit", "k regions confusion classes roc precision_recall calibration"),
        ("audit", "suspects outliers"),
    ],
)
@pytest.mark.filterwarnings("ignore:Glyph")
def test_each_figure_draws_on_the_axes_given_and_changes_no_setting(kind, names):
    result, settings = result_of(kind), dict(matplotlib.rcParams)
    assert list(lay_out(result).figures()) == names.split()
    for name in names.split():
        ax = Figure().add_subplot()
        assert result.plot(name, ax) is ax
        assert ax.has_data() or ax.collections
        ax.figure.savefig(io.BytesIO(), format="raw", dpi=20)
    assert dict(matplotlib.rcParams) == settings


def test_the_main_figure_of_scores_is_their_roc_curve():
    random = np.random.default_rng(1)
    truth, score = random.integers(2, size=50), random.random(50)
    ax = assay.evaluate(truth=truth, score=score).plot(ax=Figure().add_subplot())
    expected = np.column_stack(roc_curve(truth, score, drop_intermediate=False)[:2])
    np.testing.assert_allclose(ax.lines[0].get_xydata(), expected)


def test_an_unknown_figure_lists_those_on_offer():
    with pytest.raises(assay.InputError, match=r"no figure 'roc' here\. There are: 'confusion'"):
        result_of("counts").plot("roc")


def test_the_cost_curve_is_at_the_base_rate_that_chose_the_threshold():
    result = diagnosis(cost="fp=5,fn=100", prevalence=0.02)
    truth, score = pl.read_csv(EXAMPLES / "diagnosis.csv")["truth", "score"].to_numpy().T

    def cost(threshold):
        flagged = score >= threshold
        return 0.98 * 5 * flagged[truth == 0].mean() + 0.02 * 100 * (~flagged[truth == 1]).mean()

    curve, cheapest = result.plot("cost_curve", Figure().add_subplot()).lines[:2]
    np.testing.assert_allclose(curve.get_ydata(), [*map(cost, curve.get_xdata())])
    chosen = diagnosis(cost="fp=5,fn=100", prevalence=0.02, threshold="auto").threshold
    np.testing.assert_allclose(cheapest.get_xydata(), [[chosen, min(map(cost, score))]])
