"""Risk models: error rates, likelihood ratios, calibration, net benefit, and gaps."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from benchmarks.simulation import standard
from benchmarks.simulation.estimands import Estimand, EstimandGate

PAGE = "clinical.md"
_GRID = special.ndtri((np.arange(20_000) + 0.5) / 20_000)
_Z = special.ndtri(standard.LEVELS)
ACTING_FROM = 0.2


@dataclass(frozen=True)
class Patients:
    """The logit that the model gives is normal. The true one is `shift` + `slope` times that."""

    rows: int
    centre: float = -2
    spread: float = 1.3
    shift: float = 0
    slope: float = 1
    # With clusters, a fifth of the noise in the outcomes is theirs.
    clusters: int = 0
    # One in this many of those who stay well is sampled.
    well_weight: float = 1
    # Of each subgroup: its share of the rows, and by how much the model lowers its logits.
    shares: tuple[float, ...] = (1,)
    handicaps: tuple[float, ...] = (0,)

    def _scored(self, z, group):
        logit = self.centre + self.spread * z
        score = special.expit(logit - np.take(self.handicaps, group, mode="clip"))
        return special.expit(self.shift + self.slope * logit), {"score": score, "group": group}

    def draw(self, rng):
        group = rng.choice(len(self.shares), self.rows, p=self.shares)
        chance, sample = self._scored(rng.normal(size=self.rows), group)
        noise = rng.normal(size=self.rows)
        if self.clusters:
            sample["cluster"] = rng.integers(self.clusters, size=self.rows)
            shared = rng.normal(size=self.clusters)[sample["cluster"]]
            noise = np.sqrt(0.8) * noise + np.sqrt(0.2) * shared
        truth = sample["truth"] = special.ndtr(noise) < chance
        if self.well_weight == 1:
            return sample
        sample["weight"] = np.where(truth, 1, self.well_weight)
        kept = rng.random(self.rows) * sample["weight"] < 1
        return {name: column[kept] for name, column in sample.items()}

    def population(self):
        """On a grid, where the truth is each row's chance."""
        group = np.arange(len(self.shares)).repeat(len(_GRID))
        chance, rows = self._scored(np.tile(_GRID, len(self.shares)), group)
        return rows | {"truth": chance, "weight": np.take(self.shares, group)}

    def as_given(self, sample):
        return {name: each for name, each in sample.items() if name != "group" or self.shares[1:]}


def _flagged(sample):
    return sample["score"] >= ACTING_FROM


def _labels(sample):
    return sample | {"pred": _flagged(sample)}


def _recall(sample, counts):
    return counts @ (sample["truth"] * _flagged(sample)) / (counts @ sample["truth"])


def _alarms(sample, counts):
    well = 1 - sample["truth"]
    return counts @ (well * _flagged(sample)) / (counts @ well)


def _complement(metric):
    return lambda sample: 1 - standard.korn_graubard(metric, _labels(sample))[::-1]


def _likelihood_ratio(name, flagged):
    def of(sample, counts):
        ill, well = _recall(sample, counts), _alarms(sample, counts)
        return ill / well if flagged else (1 - ill) / (1 - well)

    def log_method(sample):
        """Simel, Samsa and Matchar (1991), with a half added to each count."""
        truth, said = sample["truth"], _flagged(sample) == flagged
        some, every = (
            np.array([x[truth].sum(), x[~truth].sum()]) + 0.5 for x in (said, said | True)
        )
        ill, well = some / every
        return ill / well * np.exp(_Z * np.sqrt(np.sum(1 / some - 1 / every)))

    return Estimand(name, of, 1 if flagged else -1, standards={"Log method": log_method})


def _worth(sample):
    odds = ACTING_FROM / (1 - ACTING_FROM)
    return _flagged(sample) * (sample["truth"] - (1 - sample["truth"]) * odds)


def _t_of_worth(sample):
    return standard.cluster_t("bias", sample | {"truth": 0.0, "pred": _worth(sample)})


def _observed_expected(sample, counts):
    return counts @ sample["truth"] / (counts @ sample["score"])


def _sandwich(sample, pulls):
    """The margins of an estimate that each row pulls by this much."""
    error, freedom = standard.error_between(pulls * sample.get("weight", 1), sample.get("cluster"))
    return special.stdtrit(freedom, standard.LEVELS) * error


def _log_ratio(sample):
    weights = sample.get("weight", np.ones(len(sample["truth"])))
    ratio = _observed_expected(sample, weights)
    pulls = (sample["truth"] - ratio * sample["score"]) / (weights @ sample["truth"])
    return ratio * np.exp(_sandwich(sample, pulls))


def _exact_poisson(sample):
    cases = sample.get("weight", 1) * sample["truth"]
    expected = np.sum(sample.get("weight", 1) * sample["score"])
    return special.gammaincinv(cases.sum() + (standard.LEVELS > 0.5), standard.LEVELS) / expected


def _logistic(sample, counts):
    """By Newton's method: the line, each row's error, and the inverse of the information."""
    x = special.logit(sample["score"])
    design, line = np.stack([x**0, x]), np.tile([0.0, 0.7], (*counts.shape[:-1], 1))
    products = (design[:, None] * design).reshape(4, -1).T
    for _ in range(5):
        chance = special.expit(line @ design)
        information = (counts * chance * (1 - chance)) @ products
        inverse = np.linalg.pinv(information.reshape(*line.shape, 2))
        line = (
            line + (inverse @ ((counts * (sample["truth"] - chance)) @ design.T)[..., None])[..., 0]
        )
    return line, (sample["truth"] - chance) * design, inverse


def _wald(robust):
    def limits(sample):
        line, errors, inverse = _logistic(sample, sample.get("weight", sample["score"] ** 0))
        plain = _Z * np.sqrt(inverse[1, 1])
        return line[1] + (_sandwich(sample, inverse[1] @ errors) if robust else plain)

    return limits


def _calibration_error(sample, counts):
    place = np.digitize(sample["score"], np.arange(1, 10) / 10, right=True)
    gaps = (sample["truth"] - sample["score"])[:, None] * (place[:, None] == np.arange(10))
    return np.abs(counts @ gaps).sum(-1) / counts.sum(-1)


def _recalls(sample, counts):
    """Each subgroup's, and its number of cases."""
    cases = sample["truth"][:, None] * (sample["group"][:, None] == np.unique(sample["group"]))
    return counts @ (cases * _flagged(sample)[:, None]) / (counts @ cases), counts @ cases


def _newcombe(sample):
    """Newcombe (1998), for the highest subgroup and the lowest as if named beforehand."""
    recalls, cases = _recalls(sample, sample["score"] ** 0)

    def wilson_margin(at, z):
        share, size = recalls[at], cases[at]
        root = z * np.sqrt(share * (1 - share) / size + (z / size) ** 2 / 4)
        return (share + z * z / 2 / size + root) / (1 + z * z / size) - share

    margins = np.hypot(wilson_margin(recalls.argmax(), _Z), wilson_margin(recalls.argmin(), -_Z))
    return np.ptp(recalls) + np.sign(_Z) * margins


def _bonferroni(sample):
    """Agresti and Caffo's (2000) interval for every pair at once."""
    recalls, cases = _recalls(sample, sample["score"] ** 0)
    shares = (recalls * cases + 1) / (cases + 2)
    variances, (a, b) = shares * (1 - shares) / (cases + 2), np.triu_indices(len(cases), 1)
    margins = np.outer(
        special.ndtri(standard.shared_among(len(a))), np.sqrt(variances[a] + variances[b])
    )
    return (np.abs(shares[a] - shares[b]) + margins).max(1)


FPR = Estimand("fpr", _alarms, -1, standards={"Korn-Graubard": _complement("specificity")})
FNR = Estimand(
    "fnr",
    lambda *given: 1 - _recall(*given),
    -1,
    standards={"Korn-Graubard": _complement("recall")},
)
BENEFIT = Estimand(
    f"net_benefit@{ACTING_FROM}",
    lambda sample, counts: counts @ _worth(sample) / counts.sum(-1),
    standards={"Cluster-robust t": _t_of_worth},
)
RATIO = Estimand(
    "observed_expected",
    _observed_expected,
    standards={"Log method": _log_ratio, "Exact Poisson": _exact_poisson},
)
SLOPE = Estimand(
    "calibration_slope",
    lambda *given: _logistic(*given)[0][..., 1],
    standards={"Wald": _wald(robust=False), "Sandwich t": _wald(robust=True)},
    bootstrapped=False,
)
ERROR = Estimand("calibration_error", _calibration_error, -1, biased=True)
GAP = Estimand(
    "recall_gap[group]",
    lambda *given: np.ptp(_recalls(*given)[0], axis=-1),
    -1,
    biased=True,
    standards={"Newcombe, the extremes": _newcombe, "Agresti-Caffo, Bonferroni": _bonferroni},
)

RARE = Patients(1500, centre=-4.3)
OVERFITTED = Patients(500, shift=-0.4, slope=0.7)
WARDS = Patients(1000, clusters=25)
COMMON = Patients(1000, centre=-1)


def _world(name, estimand, patients):
    return EstimandGate(name, estimand, patients, {"threshold": ACTING_FROM})


WORLDS = (
    _world("FPR near 1%, 1,500 rows", FPR, RARE),
    _world("FNR, 25 clusters", FNR, WARDS),
    _world("LR+, 500 rows", _likelihood_ratio("lr_positive", True), OVERFITTED),
    _world("LR-, 500 rows", _likelihood_ratio("lr_negative", False), OVERFITTED),
    _world("Net benefit, 500 rows", BENEFIT, OVERFITTED),
    _world("Net benefit, 25 clusters", BENEFIT, WARDS),
    _world("O/E at least, about 40 cases", RATIO, RARE),
    _world("O/E at most, the same", replace(RATIO, sign=-1), RARE),
    _world("O/E at most, 25 clusters", replace(RATIO, sign=-1), WARDS),
    _world("Slope of 0.7 at least, 500 rows", SLOPE, OVERFITTED),
    _world("Slope of 1 at most, about 40 cases", replace(SLOPE, sign=-1), RARE),
    _world("Slope at least, 1 in 5 of the well sampled", SLOPE, Patients(2000, well_weight=5)),
    _world("Calibration error of 0, 1,000 rows", ERROR, COMMON),
    _world("Calibration error of 0.03, 1,000 rows", ERROR, replace(COMMON, shift=0.18)),
    _world("Calibration error of 0.09, 1,000 rows", ERROR, replace(COMMON, slope=0.5)),
    _world(
        "Recall gap, two subgroups", GAP, replace(COMMON, shares=(0.7, 0.3), handicaps=(0, 0.4))
    ),
    _world("Recall gap, eight equal subgroups", GAP, replace(COMMON, shares=(1 / 8,) * 8)),
    _world(
        "Recall gap, one of four behind",
        GAP,
        replace(COMMON, rows=2000, shares=(0.1, 0.3, 0.3, 0.3), handicaps=(0.6, 0)),
    ),
)
