"""`missing`: the user's own spellings of a blank, by every route."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest

import assay
from assay import InputError

TRUTH = ["NA", "EU", "NA", "AS", "?", "EU", "NA", ""]
PRED = ["NA", "EU", "EU", "AS", "AS", "NA", "NA", "EU"]
ASKED = {"missing": "?", "drop_missing": True}


@pytest.fixture
def regions(tmp_path):
    pl.DataFrame({"truth": TRUTH, "pred": PRED}).write_csv(path := tmp_path / "regions.csv")
    return path


def figures(result):
    return result.rows.used, result["accuracy"].value, result["recall[NA]"].value


def test_every_route_reads_the_same_blanks(regions, tmp_path):
    frame = pd.DataFrame({"truth": [*TRUTH[:-1], np.nan], "pred": PRED}, dtype=object)
    frame.to_parquet(tmp_path / "regions.parquet")
    lazy = dd.from_pandas(frame, npartitions=2)
    for data in (regions, tmp_path / "regions.parquet", frame, frame.astype("category"), lazy):
        assert figures(assay.evaluate(data, **ASKED)) == (6, 4 / 6, 2 / 3)
    assert figures(assay.evaluate(truth=TRUTH, pred=PRED, **ASKED)) == (6, 4 / 6, 2 / 3)


def test_a_summary_reads_later_rows_as_it_did_the_first(regions, tmp_path):
    assay.Evaluator(**ASKED).update(regions).save(tmp_path / "rows.summary")
    later = assay.Evaluator.load(tmp_path / "rows.summary").update(regions)
    assert figures(later.result()) == (12, 4 / 6, 2 / 3)


@pytest.mark.parametrize("kind", [pl.String, pl.Float64, pl.Float32])
def test_a_number_is_a_blank_however_it_is_stored(kind):
    truth = pl.Series(["1.5", "-99.90", "2.5", "-1"]).cast(kind)
    asked = {"missing": [-99.9, "-1"], "drop_missing": True}
    result = assay.evaluate(truth=truth, pred=[2.0, 0.5, 4.0, 0.5], **asked)
    assert (result.rows.used, result["mae"].value) == (2, 1)


def test_such_a_class_can_be_named():
    rows = {
        "truth": ["NA", "NA", "EU", "EU"],
        "pred": ["NA", "EU", "EU", "EU"],
        "site": ["NULL"] * 4,
    }
    result = assay.evaluate(rows, missing="", positive="NA", by="site")
    assert result["recall"].value == result["recall[site=NULL]"].value == 0.5


def test_gaps_among_codes_are_still_dropped():
    truth, pred = ["NA", "EU", "AS", "EU"], ["AS", "EU", "AS", "AS"]
    assert assay.evaluate(truth=truth, pred=pred, drop_missing=True).rows.used == 3
    with pytest.raises(InputError, match="could be a class or a blank"):
        assay.evaluate(truth=truth, pred=truth, drop_missing=True)
    assert assay.evaluate(truth=truth, pred=truth, drop_missing=True, missing="NA").rows.used == 3


def test_a_model_reads_new_rows_with_the_blanks_of_its_training_rows(tmp_path):
    rows = {"size": [1, 2, -999, 50, 51, 3], "zone": ["NA", "NA", "NA", "EU", "EU", "NA"]}
    fitted = assay.KNN(k=1, scale="none", vote="uniform").fit(rows, target="zone", missing=-999)
    fitted.save(tmp_path / "zones.knn")
    model = assay.KNN.load(tmp_path / "zones.knn")
    assert model.labels == ("EU", "NA")
    with pytest.warns(UserWarning, match="every feature is blank"):
        assert model.predict({"size": [49, -999]}).tolist() == ["EU", None]
    assert model.predict({"size": [-999]}, missing="").tolist() == ["NA"]
    assert model.evaluate({"size": [2, 49], "zone": ["NA", "NA"]})["accuracy"].value == 0.5
