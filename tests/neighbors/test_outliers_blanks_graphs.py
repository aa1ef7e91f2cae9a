"""`KNNImputer`, `LocalOutlierFactor` and the graph functions, against scikit-learn's."""

import inspect

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import neighbors as theirs
from sklearn.impute import KNNImputer
from sklearn.metrics.pairwise import nan_euclidean_distances
from sklearn.utils.estimator_checks import check_estimator

from assay import InputError
from assay import neighbors as ours
from tests.neighbors.test_estimators import Q, X, assert_same

GRAPHS = {"kneighbors_graph": 3, "radius_neighbors_graph": 0.7}


def gappy(seed, rows=150, share=0.3):
    """With duplicates, a row and a column that are all blank, and a column of two values."""
    random = np.random.default_rng(seed)
    table = random.normal(size=(rows, 7))
    table[random.random(table.shape) < share] = np.nan
    table[0] = table[:, 2] = table[3:, 5] = np.nan
    return np.vstack([table, table[5:25]])


@pytest.mark.parametrize(
    "model", [ours.KNNImputer(), ours.LocalOutlierFactor(), ours.LocalOutlierFactor(novelty=True)]
)
@pytest.mark.filterwarnings("ignore:n_neighbors is")
def test_check_estimator(model):
    results = check_estimator(model, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 35


@pytest.mark.parametrize("name", ["LocalOutlierFactor", *GRAPHS])
def test_signatures(name):
    mine, peer = (inspect.signature(getattr(each, name)).parameters for each in (ours, theirs))
    assert [(p.name, p.kind, p.default) for p in mine.values()] == [
        (p.name, p.kind, p.default) for p in peer.values()
    ]


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"n_neighbors": 1, "add_indicator": True},
        {"n_neighbors": 40, "keep_empty_features": True, "weights": lambda d: 1 / (1 + d)},
        {"n_neighbors": 500, "missing_values": -7},
        {"weights": "distance"},
    ],
)
def test_the_imputer(parameters):
    rows, new = (
        np.nan_to_num(gappy(seed), nan=parameters.get("missing_values", np.nan)) for seed in (0, 1)
    )
    mine, peer = (kind(**parameters).fit(rows) for kind in (ours.KNNImputer, KNNImputer))
    for asked in (rows, new):
        assert_allclose(mine.transform(asked), peer.transform(asked), atol=1e-6)


def test_the_imputer_keeps_frames_and_types_and_takes_a_function():
    frame = pd.DataFrame(gappy(0, 40).astype("f4"), columns=list("abcdefg"))
    for metric in ("nan_euclidean", lambda a, b, **_: nan_euclidean_distances([a], [b])[0, 0]):
        mine, peer = (
            kind(metric=metric).set_output(transform="pandas").fit_transform(frame[:12])
            for kind in (ours.KNNImputer, KNNImputer)
        )
        pd.testing.assert_frame_equal(mine, peer, atol=1e-5)


def test_the_imputer_is_exact_far_from_the_origin_and_ties_go_to_the_earlier_row():
    t, imputer = 1.7e9, ours.KNNImputer(n_neighbors=1)
    imputer.fit([[t, 1], [t + 3, 2], [t + 10, 3], [t + 10, 4]])
    assert imputer.transform([[t + 9, np.nan]])[0, 1] == 3


@pytest.mark.parametrize(
    "parameters",
    [{}, {"n_neighbors": 3, "contamination": 0.1, "p": 1}, {"metric": "correlation"}],
)
@pytest.mark.parametrize("rows", [X, np.vstack([X, X[:20], X[:5]])], ids=["plain", "duplicates"])
def test_the_outlier_factor(rows, parameters):
    mine, peer = (each.LocalOutlierFactor(**parameters) for each in (ours, theirs))
    assert_same(mine.fit_predict(rows), peer.fit_predict(rows))
    assert_allclose(mine.negative_outlier_factor_, peer.negative_outlier_factor_)
    assert not hasattr(mine, "predict")
    mine, peer = (each.set_params(novelty=True).fit(rows) for each in (mine, peer))
    for call in ("predict", "decision_function", "score_samples"):
        assert_same(getattr(mine, call)(Q), getattr(peer, call)(Q))


def test_more_duplicates_than_neighbours_warn_and_score_as_in_scikit_learn():
    rows, scores = np.vstack([X, np.tile(X[0], (8, 1))]), []
    for library in (ours, theirs):
        with pytest.warns(UserWarning, match="Duplicate values"):
            scores.append(library.LocalOutlierFactor(5).fit(rows).negative_outlier_factor_)
    assert_allclose(*scores)


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize("mode", ["connectivity", "distance"])
@pytest.mark.parametrize("include_self", [False, True, "auto"])
def test_the_graphs(name, mode, include_self):
    def graph(library, rows):
        return getattr(library, name)(rows, GRAPHS[name], mode=mode, include_self=include_self)

    for rows in (X, sparse.csr_array(X), ours.NearestNeighbors().fit(X)):
        assert_same(graph(ours, rows), graph(theirs, X))
    # Either of two duplicates may be chosen, so the sums of their two columns are compared.
    mine, peer = (graph(each, np.vstack([X, X])).toarray() for each in (ours, theirs))
    assert_allclose(mine[:, :60] + mine[:, 60:], peer[:, :60] + peer[:, 60:], atol=1e-12)


def test_refusals():
    with pytest.raises(InputError, match="contamination"):
        ours.LocalOutlierFactor(contamination=0.7).fit(X)
    with pytest.raises(InputError, match="estimator has"):
        ours.kneighbors_graph(ours.NearestNeighbors(p=1).fit(X), 2)
