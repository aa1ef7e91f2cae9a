"""The estimators inside scikit-learn's machinery, and against its own."""

import copy
import inspect
import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import config_context
from sklearn import neighbors as theirs
from sklearn.base import clone
from sklearn.cluster import DBSCAN
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from assay import InputError
from assay import neighbors as ours

every_estimator = pytest.mark.parametrize(
    "name", [name for name in ours.__all__ if "Neighbors" in name]
)
RNG = np.random.default_rng(0)
X, Q = RNG.random((60, 6)), RNG.random((15, 6))
X[np.arange(6), np.arange(6)] = Q[0, 0] = 0
CLASSES, NUMBERS = RNG.choice(["a", "b", "c"], (60, 2)), RNG.normal(size=(60, 2))


def assert_same(got, expected):
    assert type(got) is type(expected)
    if sparse.issparse(expected):
        assert got.nnz == expected.nnz
        got, expected = got.toarray(), expected.toarray()
    if isinstance(expected, list | tuple) or expected.dtype == object:
        for pair in zip(got, expected, strict=True):
            assert_same(*pair)
        return
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(got, expected, rtol=1e-9, atol=1e-12)
    else:
        np.testing.assert_array_equal(got, expected)


def answers(model, queries):
    """Everything that the model can say about the queries."""
    calls = [
        ("predict", {}),
        ("predict_proba", {}),
        ("kneighbors", {}),
        ("kneighbors", {"n_neighbors": 2, "return_distance": False}),
        ("kneighbors_graph", {"mode": "distance"}),
        ("radius_neighbors", {"sort_results": True}),
        ("radius_neighbors_graph", {}),
        *([("transform", {})] if queries is not None else []),
    ]
    return [getattr(model, call)(queries, **given) for call, given in calls if hasattr(model, call)]


def both(name, rows, outputs=0, **parameters):
    targets = (CLASSES if "Classifier" in name else NUMBERS)[:, outputs]
    known = inspect.signature(getattr(theirs, name)).parameters
    given = {key: copy.deepcopy(value) for key, value in parameters.items() if key in known}
    return [getattr(library, name)(**given).fit(rows, targets) for library in (ours, theirs)]


@every_estimator
def test_check_estimator(name):
    results = check_estimator(getattr(ours, name)(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 35


@every_estimator
def test_signatures(name):
    def described(function):
        return [
            (p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()
        ]

    mine, model = getattr(ours, name), getattr(theirs, name)
    assert described(mine) == described(model)
    for method, function in inspect.getmembers(model, inspect.isfunction):
        if not method.startswith("_") and method != "fit_transform":
            assert described(getattr(mine, method)) == described(function)


def cubes(a, b, scale=1):
    return scale * np.abs(a - b).sum() ** 3


METRICS = [
    {},
    {"p": 1, "radius": 1.6, "algorithm": "kd_tree", "leaf_size": 3},
    {"p": 3, "n_jobs": 2},
    {"metric": "chebyshev", "radius": 0.6, "algorithm": "ball_tree"},
    {"metric": "cosine", "radius": 0.3, "algorithm": "brute"},
    {"metric": "l2", "n_jobs": -1},
    {"metric": "sqeuclidean"},
    {"metric": "nan_euclidean"},
    {"metric": "correlation"},
    {"metric_params": {"w": np.arange(1, 7) / 4}},
    {"metric": "seuclidean", "metric_params": {"V": np.arange(1, 7) / 4}},
    {"metric": "mahalanobis", "metric_params": {"VI": np.eye(6) + 0.1}},
    {"metric": cubes, "metric_params": {"scale": 0.2}, "algorithm": "brute"},
]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "metric", METRICS, ids=lambda given: str(given.get("metric")).split(" at ")[0]
)
@every_estimator
def test_every_metric(name, metric):
    mine, model = both(name, X, outlier_label="most_frequent", weights="distance", **metric)
    assert_same(answers(mine, Q), answers(model, Q))
    assert mine.effective_metric_ == model.effective_metric_
    assert mine.effective_metric_params_.keys() == model.effective_metric_params_.keys()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("weights", ["uniform", "distance", lambda distances: 1 / (1 + distances)])
@pytest.mark.parametrize("outputs", [0, slice(1), slice(2)])
@pytest.mark.parametrize("name", [name for name in ours.__all__ if name.endswith(("fier", "sor"))])
def test_weights_and_outputs(name, outputs, weights):
    mine, model = both(
        name, X, outputs, n_neighbors=4, radius=0.55, outlier_label="z", weights=weights
    )
    for queries in (Q, None):
        assert_same(answers(mine, queries), answers(model, queries))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("rows", [np.asarray, sparse.csr_array, sparse.coo_matrix])
@pytest.mark.parametrize("queries", [np.asarray, sparse.csc_array])
def test_sparse_rows_and_queries(monkeypatch, metric, rows, queries):
    monkeypatch.setattr("assay.neighbors._searchers._BLOCK", 50)
    mine = ours.NearestNeighbors(metric=metric).fit(rows(X))
    model = theirs.NearestNeighbors(metric=metric).fit(X)
    assert_same(answers(mine, queries(Q)), answers(model, Q))


@every_estimator
def test_precomputed_distances(name):
    mine, model = both(name, cdist(X, X), metric="precomputed", radius=1.1, mode="connectivity")
    for queries in (cdist(Q, X), None):
        assert_same(answers(mine, queries), answers(model, queries))


def test_graphs_feed_other_estimators():
    direct = theirs.KNeighborsRegressor().fit(X, NUMBERS).predict(Q)
    for library in (ours, theirs):
        last = library.KNeighborsRegressor(metric="precomputed")
        pipeline = make_pipeline(ours.KNeighborsTransformer(n_neighbors=7), last)
        assert_same(pipeline.fit(X, NUMBERS).predict(Q), direct)
    clusters = DBSCAN(0.5, min_samples=3, metric="precomputed")
    chained = make_pipeline(ours.RadiusNeighborsTransformer(radius=0.5), clusters)
    assert_same(chained.fit_predict(X), DBSCAN(0.5, min_samples=3).fit_predict(X))
    with config_context(sparse_interface="sparray"):
        assert_same(*(model.transform(Q) for model in both("KNeighborsTransformer", X)))


def test_cross_validation_slices_precomputed_distances():
    model = ours.KNeighborsRegressor(metric="precomputed")
    expected = cross_val_score(theirs.KNeighborsRegressor(), X, NUMBERS)
    assert_same(cross_val_score(model, cdist(X, X), NUMBERS), expected)


def nearness(model, X, y):
    return -model[-1].kneighbors(model[0].transform(X))[0].mean()


@every_estimator
def test_pipeline_in_a_parallel_grid_search(name):
    rows, classes = load_wine(return_X_y=True)
    grid = {"radius": [10, 12]} if "Radius" in name else {"n_neighbors": [6, 7]}

    def searched(library, n_jobs):
        last = [library.KNeighborsClassifier(metric="precomputed")] * ("Transformer" in name)
        steps = make_pipeline(StandardScaler(), getattr(library, name)(), *last)
        settings = {f"{steps.steps[1][0]}__{key}": values for key, values in grid.items()}
        scoring = nearness if name == "NearestNeighbors" else None
        search = GridSearchCV(steps, settings, scoring=scoring, cv=2, n_jobs=n_jobs)
        return search.set_params(error_score="raise").fit(rows, classes).cv_results_

    assert_same(searched(ours, 2)["mean_test_score"], searched(theirs, None)["mean_test_score"])


@every_estimator
def test_clone_pickle_and_a_later_change_to_the_rows(name):
    rows = X.copy()
    mine, model = both(name, rows, radius=1.2, n_neighbors=3)
    expected = answers(model, Q)
    rows[:] = 0
    assert_same(answers(mine, Q), expected)
    assert_same(answers(pickle.loads(pickle.dumps(mine)), Q), expected)
    assert clone(mine).get_params() == model.get_params()


BAD_PARAMETERS = {
    "algorithm": ["fast"],
    "leaf_size": [0],
    "metric": ["far", 3],
    "metric_params": [[1]],
    "mode": ["dense"],
    "n_jobs": [1.5],
    "n_neighbors": [0, 2.5],
    "outlier_label": [5, ["a", "b"]],
    "p": [0, "2", None],
    "radius": [-1, "1", np.nan],
    "weights": ["rank"],
}


@every_estimator
def test_bad_parameters(name):
    targets = (CLASSES if "Classifier" in name else NUMBERS)[:, 0]
    for parameter in getattr(ours, name)().get_params():
        for value in BAD_PARAMETERS[parameter]:
            with pytest.raises(InputError, match=parameter):
                getattr(ours, name)(**{parameter: value}).fit(X, targets)
            if parameter != "outlier_label":
                with pytest.raises((ValueError, TypeError)):
                    getattr(theirs, name)(**{parameter: value}).fit(X, targets)


@pytest.mark.parametrize(
    ("model", "rows", "queries", "message"),
    [
        (ours.KNeighborsClassifier(61), X, Q, "61.* 60 rows"),
        (ours.KNeighborsClassifier(60), X, None, "left out"),
        (ours.KNeighborsClassifier(weights=np.zeros_like), X, Q, "add up to 0"),
        (ours.KNeighborsClassifier(weights=lambda d: d[:, 1:]), X, Q, "one weight for each"),
        (ours.KNeighborsClassifier(metric="nan_euclidean"), X, Q * np.nan, "blank features"),
        (ours.KNeighborsClassifier(metric="precomputed"), X, Q, "square"),
        (ours.KNeighborsClassifier(metric="precomputed"), sparse.eye(60), None, "graph"),
        (ours.KNeighborsClassifier(p=3), sparse.csr_array(X), Q, "sparse"),
        (ours.RadiusNeighborsClassifier(0.01), X, Q, "outlier_label"),
    ],
)
def test_refusals(model, rows, queries, message):
    with pytest.raises(InputError, match=message):
        model.fit(rows, CLASSES[:, 0]).predict(queries)


@pytest.mark.parametrize("holder", [np.asarray, sparse.csr_array])
def test_distances_are_exact_far_from_the_origin(holder):
    t = 1.7e9
    model = ours.NearestNeighbors(n_neighbors=1, algorithm="brute")
    model.fit(holder([[t], [t + 3], [t + 10]]))
    assert_same(model.kneighbors([[t + 9]]), (np.array([[1.0]]), np.array([[2]])))
    rows, targets = holder(1000 + RNG.random((100, 20))), RNG.normal(size=100)
    model = ours.KNeighborsRegressor(weights="distance").fit(rows, targets)
    assert not model.kneighbors(rows, 1)[0].any()
    np.testing.assert_array_equal(model.predict(rows), targets)


@pytest.mark.parametrize("holder", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("settings", [{"n_jobs": 1}, {"n_jobs": 2}, {"algorithm": "kd_tree"}])
def test_ties_go_to_the_earlier_row(holder, settings):
    rows = RNG.integers(2, size=(300, 5))
    model = ours.NearestNeighbors(**settings).fit(holder(rows))
    table = cdist(rows, rows)
    assert_same(model.kneighbors(rows)[1], table.argsort(kind="stable")[:, :5])
    np.fill_diagonal(table, np.inf)
    assert_same(model.kneighbors()[1], table.argsort(kind="stable")[:, :5])


def test_a_query_with_no_neighbour():
    with pytest.warns(UserWarning, match="NaN"):
        assert np.isnan(ours.RadiusNeighborsRegressor().fit([[0]], [1]).predict([[9]])).all()
    model = ours.RadiusNeighborsClassifier(outlier_label="unknown").fit([[0], [5]], ["a", "b"])
    with pytest.warns(UserWarning, match="unknown"):
        assert model.predict([[0], [99]]).tolist() == ["a", "unknown"]


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_from_threads_and_after_a_fork():
    mine, model = both("KNeighborsRegressor", X)
    batches = list(RNG.random((8, 200, 6)))
    expected = list(map(model.predict, batches))
    with ThreadPoolExecutor(4) as threads:
        assert_same(list(threads.map(mine.predict, batches)), expected)
    with multiprocessing.get_context("fork").Pool(1) as children:
        assert_same(children.map_async(mine.predict, batches).get(30), expected)


def test_without_scikit_learn_the_import_names_the_install_command():
    script = "import sys; sys.modules['sklearn'] = None; import assay.neighbors"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert 'pip install ".[sklearn]"' in done.stderr
