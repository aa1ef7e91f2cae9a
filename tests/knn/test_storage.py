import hashlib
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from assay import KNN, InputError
from assay.base.container import read_container, write_container
from assay.base.messages import for_shell
from assay.knn.storage import FORMAT, KIND
from tests.knn.conftest import crowded, plain

FIXTURE = Path(__file__).with_name("format-1.knn")


@pytest.fixture
def saved(penguin_model, tmp_path):
    penguin_model.save(tmp_path / "model.knn")
    return tmp_path / "model.knn"


def test_a_loaded_model_is_the_saved_one(penguins, tmp_path):
    model = KNN().fit(penguins.with_row_index("id"), "species", cluster="island")
    model.save(tmp_path / "a.knn")
    for loaded in (KNN.load(tmp_path / "a.knn"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(loaded.predict_proba(penguins), model.predict_proba(penguins))
        assert loaded.report(penguins).to_dict() == model.report(penguins).to_dict()
        loaded.save(tmp_path / "b.knn")
        assert (tmp_path / "b.knn").read_bytes() == (tmp_path / "a.knn").read_bytes()


def test_format_1_still_loads():
    # Fitted with k = 2, range scaling, Manhattan distance and a distance vote, on:
    #   sku  height  colour  since       size
    #   A-1  150     red     2024-01-01  S
    #   A-2  160     blue    2024-01-06  S
    #   A-3  190     red     2024-01-11  L
    #   A-4  (blank) (blank) 2024-01-11  L
    why = KNN.load(FIXTURE).explain({"height": 170, "colour": "red", "since": "2024-01-09"})
    assert [(near.id, near.values) for near in why.neighbors] == [
        ("A-3", (190, "red", "2024-01-11")),
        ("A-1", (150, "red", "2024-01-01")),
    ]
    assert_allclose([near.distance for near in why.neighbors], [0.5 + 0.2, 0.5 + 0.8])
    assert (why.prediction, why.votes[0].share) == ("L", pytest.approx(1.3 / 2))


def test_format_2_still_loads():
    # Fitted with a learned distance, k = 3 and row weights, on 40 rows of `height`, `colour` and
    # the class `size`. The answers are worked out from the arrays, as the manual lays them out.
    path = FIXTURE.with_name("format-2.knn")
    file = read_container(path, kind=KIND, version=2)
    arrays, calibration = file.arrays, file.header["calibration"]
    count, colours = arrays["knot_counts"][0], file.header["schema"]["columns"][1]["categories"]
    knots, vectors = arrays["knots"][:count], arrays["knot_vectors"]

    def point(height, colour):
        on_line = [np.interp(height, knots, own) for own in vectors[:count].T]
        return on_line + vectors[count + 1 + int(colour)]

    points = np.array([point(*row) for row in arrays["values"]])
    distances = np.linalg.norm(points - point(168.5, colours.index("red")), axis=1)
    near = np.argsort(distances)[:3]
    says = np.exp(-distances[near]) * arrays["row_weights"][near]
    shares = np.bincount(arrays["targets"][near].astype(int), says, 2) / says.sum()
    raised = (shares + calibration["floor"]) ** calibration["power"]
    model, row = KNN.load(path), {"height": 168.5, "colour": "red"}
    assert 0 < shares[0] < 1
    assert_allclose(model.predict_proba(row), [raised / raised.sum()])
    assert model.predict_set(row, level=0.95) == [[model.labels[at] for at in np.argsort(-shares)]]


def test_pixels_stay_bytes_and_are_mapped(tmp_path):
    pixels = np.random.default_rng(0).integers(256, size=(3000, 100)).astype(float)
    plain(1, scale="standard").fit(pixels, np.arange(3000) % 2).save(tmp_path / "m.knn")
    assert (tmp_path / "m.knn").stat().st_size < 1.4 * pixels.size
    values = KNN.load(tmp_path / "m.knn")._model.rows.values
    assert (values.dtype, values.flags.writeable) == (np.uint8, False)
    while not isinstance(values, np.memmap):
        values = values.base


@pytest.mark.parametrize("ties", ["share", "first"])
def test_a_model_larger_than_the_memory_allowed_gives_the_same_answers(tmp_path, ties):
    X, y, queries = crowded(0, rows=30_000, columns=30)
    model = KNN(4, scale="standard", vote="distance", ties=ties).fit(X, y)
    model.save(tmp_path / "m.knn")
    expected, small = model.predict_proba(queries), KNN.load(tmp_path / "m.knn", memory=2)
    assert_array_equal(small.neighbors(queries).indices, model.neighbors(queries).indices)
    # Whatever compiles does so here, and not in the memory that is traced.
    KNN.load(tmp_path / "m.knn", memory=2).predict_proba(queries)
    tracemalloc.start()
    found = small.predict_proba(queries)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(found, expected)
    assert peak < 2 * 2**20 < X.size * 8 / 3


def test_a_damaged_file_is_refused(saved):
    whole = saved.read_bytes()
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in (9, 40, -900, -1)]
    for content in (whole[:10], whole[:-1], whole[: len(whole) // 2], whole + b"\0", *flipped):
        saved.write_bytes(content)
        with pytest.raises(InputError, match="cut short or altered"):
            KNN.load(saved)
    for content in (b"", b"a,b\n1,2\n", pickle.dumps([1])):
        saved.write_bytes(content)
        with pytest.raises(InputError, match="is not a k-NN model"):
            KNN.load(saved)
    with pytest.raises(InputError, match="Cannot read"):
        KNN.load(saved.with_name("absent.knn"))


def test_a_newer_foreign_or_inconsistent_file_is_refused(saved):
    file = read_container(saved, kind=KIND, version=FORMAT, mapped=False)
    good = {"kind": KIND, "version": FORMAT, "header": file.header, "arrays": file.arrays}
    for change, message in [
        ({"version": FORMAT + 1}, "format 2.*Upgrade"),
        ({"kind": "summary"}, "holds a 'summary'"),
        ({"header": {}}, "does not hold"),
        ({"arrays": file.arrays | {"targets": file.arrays["targets"] + 9}}, "does not hold"),
    ]:
        write_container(saved, **good | change)
        with pytest.raises(InputError, match=message):
            KNN.load(saved)


def test_a_container_holds_only_plain_arrays(tmp_path):
    path, grid = tmp_path / "file", np.arange(6, dtype=">i4").reshape(3, 2)
    arrays = {
        "joined": [grid, grid[:1] / 2],
        "none": np.empty((0, 4)),
        "one": np.array(7),
        "t": grid.T,
    }
    write_container(path, kind="test", version=1, header={}, arrays=arrays)
    loaded = read_container(path, kind="test", version=1, mapped=False).arrays
    assert loaded["joined"].tolist() == [[0, 1], [2, 3], [4, 5], [0, 0.5]]
    assert (loaded["none"].shape, loaded["one"], loaded["t"].tolist()) == (
        (0, 4),
        7,
        grid.T.tolist(),
    )
    forged = path.read_bytes()[:-32].replace(b"<f8", b"|O8")
    path.write_bytes(forged + hashlib.sha256(forged).digest())
    with pytest.raises(InputError, match="not laid out"):
        read_container(path, kind="test", version=1)


@pytest.mark.filterwarnings("ignore:New in")
def test_added_rows_count_as_if_they_had_been_there(penguins):
    rows = penguins.drop_nulls().with_columns(id=pl.format("p{}", pl.int_range(pl.len()))).reverse()
    # The later rows bring a class that sorts first, and an island of their own.
    grown = plain(3).fit(rows.head(150), "species").add(rows.slice(150))
    whole = plain(3).fit(rows, "species")
    assert grown.labels == whole.labels == ("Adelie", "Chinstrap", "Gentoo")
    assert_array_equal(grown.predict_proba(rows), whole.predict_proba(rows))
    assert pl.concat(grown.neighbor_batches(rows)).equals(pl.concat(whole.neighbor_batches(rows)))


def test_adding_the_same_ids_again_is_pointed_out():
    table = {"id": ["u", "v"], "x": [0, 10], "y": ["a", "b"]}
    with pytest.warns(UserWarning, match="already held the id.s. 'u', 'v'"):
        plain(1).fit(table, "y", id="id").add(table)


def test_adding_keeps_the_scaling_and_widens_the_type():
    model = plain(1, scale="range").fit([[0], [10]], ["a", "b"]).add([[1000.5]], ["a"])
    assert model.neighbors([[990.5]]).distances.tolist() == [[pytest.approx(1)]]


def test_an_interrupted_save_leaves_the_old_file_whole(saved, penguins, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    before, grown = saved.read_bytes(), KNN.load(saved).add(penguins)
    monkeypatch.setattr("os.fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        grown.save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_a_saved_model_words_its_notices_for_either_kind_of_caller(tmp_path):
    table = {"x": [1, 2, 3, 4], "note": ["a", "b", "a", "b"], "y": [5, 5, 7, 7]}
    plain(1).fit(table, "y", ignore="note").save(tmp_path / "m.knn")
    fit = KNN.load(tmp_path / "m.knn").report()
    for result, task, ignore in (
        (fit, "task='regression'", "ignore="),
        (for_shell(fit), "--task regression", "--ignore"),
    ):
        assert result.findings[0].message.endswith(f"If they are not, pass {task}.")
        assert result.left_out[0].reason == f"{ignore} names it"
    # Earlier releases read the sentences where they always stood.
    header = read_container(tmp_path / "m.knn", kind=KIND, version=FORMAT).header
    assert header["schema"]["left_out"] == [{"name": "note", "reason": "--ignore names it"}]
