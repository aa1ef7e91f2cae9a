"""Exact search, with the time to build the index included. Every contender gets float32 rows."""

import gzip
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from llvmlite import binding

from assay.base.threads import thread_count
from assay.search import Index
from benchmarks.speed import Case, Target
from benchmarks.speed.embeddings import sentence_embeddings

FASHION = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
LETTER = Path(os.environ.get("LETTER", Path(__file__).resolve().parents[3] / "shared" / "data"))
CHECKED_QUERIES = 8


@dataclass(frozen=True)
class Search:
    rows: np.ndarray
    queries: np.ndarray
    k: int = 10
    distance: str = "euclidean"
    singly: bool = False
    among: np.ndarray | None = None

    def ask(self, query: Callable) -> np.ndarray:
        """The neighbours' row numbers, from a function that returns (distances, rows)."""
        batches = self.queries[:, None] if self.singly else [self.queries]
        return np.vstack([query(batch, self.k)[1] for batch in batches])


def assay(job):
    index = Index(job.rows, job.distance, copy=False)
    if job.queries is job.rows:  # The peers' k counts the row itself.
        return np.column_stack([np.arange(len(index)), index.query_self(job.k - 1)[1]])
    return job.ask(partial(index.query, among=job.among))


def on_chosen_rows(peer):
    def run(job):
        chosen = np.flatnonzero(job.among)
        return chosen[peer(replace(job, rows=job.rows[chosen]))]

    return run


def faiss_flat(job):
    import faiss

    metrics = {"euclidean": faiss.METRIC_L2, "manhattan": faiss.METRIC_L1}
    if job.distance == "cosine":
        job = replace(job, rows=job.rows.copy(), queries=job.queries.copy())
        faiss.normalize_L2(job.rows)
        faiss.normalize_L2(job.queries)
    index = faiss.IndexFlat(
        job.rows.shape[1], metrics.get(job.distance, faiss.METRIC_INNER_PRODUCT)
    )
    index.add(job.rows)
    return job.ask(index.search)


def with_estimator(estimator, job):
    if job.distance == "cosine":  # Euclidean search of unit rows is their fast way to cosine.
        from sklearn.preprocessing import normalize

        job = Search(normalize(job.rows), normalize(job.queries), job.k)
    return job.ask(estimator(algorithm="brute", metric=job.distance).fit(job.rows).kneighbors)


def scikit_learn(job):
    from sklearn.neighbors import NearestNeighbors

    return with_estimator(NearestNeighbors, job)


def intelex(job):
    from sklearnex.neighbors import NearestNeighbors

    return with_estimator(NearestNeighbors, job)


def pykdtree(job):
    from pykdtree.kdtree import KDTree

    return job.ask(KDTree(job.rows).query)


def scipy(job):
    from scipy.spatial import KDTree

    tree = KDTree(job.rows, balanced_tree=False, compact_nodes=False)
    return job.ask(partial(tree.query, workers=thread_count()))


def check(job, ours, theirs):
    """On a sample, ours are the nearest by SciPy's float64 distances and theirs are no nearer.

    Peers work in float32, so they may return rows that are farther.
    """
    from scipy.spatial.distance import cdist

    sample = np.linspace(0, len(job.queries) - 1, CHECKED_QUERIES).astype(int)
    true = cdist(job.queries[sample], job.rows, job.distance.replace("manhattan", "cityblock"))
    if job.among is not None:
        true[:, ~job.among] = np.inf
    nearest = np.sort(np.partition(true, job.k)[:, : job.k])
    mine = np.take_along_axis(true, ours[sample], 1)
    np.testing.assert_allclose(mine, nearest, rtol=1e-12, atol=1e-14)
    found = np.sort(np.take_along_axis(true, theirs[sample].astype(np.int64), 1))
    return theirs.shape == ours.shape and (found >= nearest).all()


def floor(job):
    from benchmarks.speed.hardware import byte_pairs_per_second

    pairs = job.rows.size * len(job.queries)
    return pairs / byte_pairs_per_second(1 if job.distance == "manhattan" else 2)


def fashion(quick):
    def images(name):
        with gzip.open(FASHION / f"{name}-images-idx3-ubyte.gz") as file:
            return np.frombuffer(file.read(), np.uint8, offset=16).reshape(-1, 784)

    rows, queries = (6_000, 200) if quick else (60_000, 10_000)
    return Search(images("train")[:rows].astype("f4"), images("t10k")[:queries].astype("f4"))


def letter(quick):
    import polars as pl

    tables = (pl.read_csv(LETTER / f"letter_{part}.csv") for part in ("train", "test"))
    return Search(*(table.drop("lettr").to_numpy().astype("f4", order="C") for table in tables))


def sentences(quick):
    vectors, shrink = sentence_embeddings(), 20 if quick else 1
    return Search(vectors[: 40_000 // shrink], vectors[-10_000 // shrink :], distance="cosine")


def sentences_among_themselves(quick):
    rows = sentence_embeddings()[: 1_000 if quick else 20_000]
    return Search(rows, rows, k=11, distance="cosine")


def filtered(quick):
    job = gaussian(200_000, 64, 10_000)(quick)
    return replace(job, among=np.random.default_rng(1).random(len(job.rows)) < 0.1)


def gaussian(rows, columns, queries, reshape=None, **options):
    def prepare(quick):
        shrink, random = 20 if quick else 1, np.random.default_rng(0)
        parts = [random.standard_normal((n // shrink, columns), "f4") for n in (rows, queries)]
        return Search(*(reshape(*parts) if reshape else parts), **options)

    return prepare


def distant_clusters(*parts):
    random = np.random.default_rng(1)
    centres = 1000 * random.standard_normal((10, parts[0].shape[1]), "f4")
    return [part + centres[random.integers(10, size=len(part))] for part in parts]


def one_huge_column(*parts):
    for part in parts:
        part[:, 0] *= 1000
    return parts


def far_to_near(rows, queries):
    """The queries lie around the origin, and each row is nearer to it than the one before."""
    return rows[np.argsort(-np.linalg.norm(rows, axis=1))], queries / 100


FLAT = {"FAISS flat": faiss_flat, "scikit-learn-intelex": intelex, "scikit-learn": scikit_learn}
TREES = {"pykdtree": pykdtree, "SciPy": scipy}
HELD_TO_AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2,+popcnt",
    "OPENBLAS_CORETYPE": "Haswell",
    "FAISS_OPT_LEVEL": "avx2",
    "FAISS_SIMD_LEVEL": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


FEATURES = binding.get_host_cpu_features()
HAS_VNNI = FEATURES.get("avx512vnni") or FEATURES.get("avxvnni")


def case(name, prepare, ratio, peers=FLAT, **options):
    return Case(f"Search: {name}", prepare, assay, peers, [Target(ratio)], check, **options)


def by_processor(name, prepare, ratio, with_vnni, **options):
    """A processor with VNNI has a higher target, and meets the other one held to AVX2."""
    yield case(name, prepare, with_vnni if HAS_VNNI else ratio, **options)
    if HAS_VNNI:
        yield case(f"{name}, held to AVX2", prepare, ratio, environment=HELD_TO_AVX2, **options)


# The hardware limit is given where every pair of a query and a row has to be scored.
CASES = [
    *by_processor("Fashion-MNIST, 10,000 queries", fashion, 6, with_vnni=8),
    *by_processor("sentence embeddings 40,000 x 384, 10,000 queries", sentences, 3, with_vnni=5),
    *by_processor(
        "20,000 sentence embeddings among themselves", sentences_among_themselves, 5, with_vnni=8
    ),
    *by_processor(
        "Gaussian 200,000 x 128, 10,000 queries",
        gaussian(200_000, 128, 10_000),
        3,
        with_vnni=5,
        floor=floor,
    ),
    *by_processor(
        "Gaussian 200,000 x 32, 10,000 queries",
        gaussian(200_000, 32, 10_000),
        3,
        with_vnni=4,
        floor=floor,
    ),
    case(
        "cosine 100,000 x 384, 10,000 queries",
        gaussian(100_000, 384, 10_000, distance="cosine"),
        4,
        floor=floor,
    ),
    case("letter, 4,000 queries", letter, 2),
    *by_processor(
        "Gaussian 200,000 x 128, k = 100, 4,000 queries",
        gaussian(200_000, 128, 4_000, k=100),
        2,
        with_vnni=3,
        floor=floor,
    ),
    *(
        case(f"{name} 100,000 x 64, 4,000 queries", gaussian(100_000, 64, 4_000, reshape), 1)
        for name, reshape in [
            ("tight distant clusters", distant_clusters),
            ("one huge column", one_huge_column),
            ("rows sorted far to near", far_to_near),
        ]
    ),
    case(
        "a tenth of 200,000 x 64 by a filter, 10,000 queries",
        filtered,
        1,
        {name: on_chosen_rows(peer) for name, peer in FLAT.items()},
    ),
    case("100,000 x 64, 500 queries one at a time", gaussian(100_000, 64, 500, singly=True), 1),
    case(
        "Manhattan 100,000 x 64, 2,000 queries",
        gaussian(100_000, 64, 2_000, distance="manhattan"),
        2,
        floor=floor,
    ),
    case("Gaussian 1,000,000 x 3, 500,000 queries", gaussian(1_000_000, 3, 500_000), 2.5, TREES),
]
