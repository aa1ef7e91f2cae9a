"""Every number that an explanation prints is worked out again from those printed above it."""

import re
from math import exp, hypot, sqrt
from unittest.mock import patch

import numpy as np
import pytest

from assay import KNN

NUMBER = r"-?\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?"
WORDS = re.compile(r"\b(?!sqrt|max)[a-z]{2,}")


def near(value):
    """As near as four printed digits allow."""
    return pytest.approx(value, rel=3e-3, abs=2e-4)


def number(text):
    """The last in a cell, which is what stands in for its value."""
    value = float(re.findall(NUMBER, text)[-1].replace(",", ""))
    return value / 100 if text.endswith("%") else value


def evaluated(line):
    code = re.sub(r"(?<=\d),(?=\d)", "", line).replace("×", "*").replace("^", "**")
    return eval(code, {"sqrt": sqrt})


class Printed:
    """The tables and sums of the Markdown report."""

    def __init__(self, why, folder):
        with patch("assay.reports.markdown._MOST_ROWS", None):
            why.save(folder / "why.md")
        self.text = (folder / "why.md").read_text().replace("\\", "")
        self.sums = {
            title: lines.split(" = ")
            for title, lines in re.findall(r"^\*\*(.+?)\*\* = (.+)$", self.text, re.M)
        }
        self.tables = []
        for grid in re.findall(r"(?:^\|.*\n)+", self.text.replace("**", ""), re.M):
            head, _, *rows = (
                [cell.strip() for cell in line.split("|")[1:-1]] for line in grid.splitlines()
            )
            self.tables.append([dict(zip(head, row, strict=True)) for row in rows])

    def table(self, heading):
        return next((rows for rows in self.tables if heading in rows[0]), [])

    def sum(self, start):
        return next(lines for title, lines in self.sums.items() if title.startswith(start))


def table(columns=3, rows=70):
    random = np.random.default_rng(0)
    X = (random.lognormal(size=(rows, columns)) * 10).round(1)
    made = {f"n{at}": X[:, at] for at in range(columns)}
    made |= {"kind": random.choice(list("ab"), rows), "w": random.integers(1, 5, rows)}
    amount = (np.log(X[:, 0]) * 9 + random.normal(size=rows) - 20).round(2)
    return made | {"amount": amount, "class": np.digitize(amount, [-3, 8]).astype(str)}


def check_gaps(printed, settings):
    rows = printed.table("This row")
    squared = number(printed.sum("Distance to")[-1]) ** 2
    lengths = re.search(rf"({NUMBER}) for this row and ({NUMBER})", printed.text)
    for row in (row for row in rows if row["This row"]):
        _, ours, theirs, *_ = row.values()
        weight, unit = number(row.get("Weight") or "1"), number(row.get("Unit") or "1")
        if settings.distance == "inner_product":
            product = ours == theirs if row["Column"] == "kind" else number(ours) * number(theirs)
            assert number(row["Term"]) == near(-product)
            continue
        if settings.scale == "learned":
            assert number(row["Share"]) == pytest.approx(number(row["Term"]) / squared, abs=2e-3)
        elif row.get("Difference"):
            gap = abs(number(row["Difference"])) / unit * weight
            assert number(row["Difference"]) == near(number(ours) - number(theirs))
        elif row.get("Place"):
            places = [number(row["Place"]), number(row["Its place"])]
            gap, centre = abs(places[0] - places[1]), number(row.get("Centre") or "0")
            for at, value in enumerate((ours, theirs)):
                scaled = (number(value) - centre) / unit * weight
                assert places[at] == near(scaled / number(lengths[at + 1]))
        elif lengths:
            first, second = (weight / number(each) for each in lengths.groups())
            gap = abs(first - second) if ours == theirs else hypot(first, second)
        else:
            gap = weight * (ours != theirs)
        if "Gap" in row:
            assert settings.components or number(row["Gap"]) == near(gap)
            power = {"Gap²": 2, "Gap^3": 3, "Gap": 1}[last := list(row)[-1]]
            assert number(row[last]) == near(number(row["Gap"]) ** power)
    terms = [row.get("Term") or list(row.values())[-1] for row in rows]
    summed = re.findall(
        NUMBER, printed.sum("Distance to")[-2].replace("- ", "-").replace(", ", " ")
    )
    assert summed[: len(terms)] == terms


def classes_of(row):
    name = next(iter(row.values()))
    return number(name) if name.startswith("each of") else 1


def check_vote(printed, settings, target):
    rows = [row for row in printed.table("Distance") if row["Distance"]]
    assert number(rows[0]["Distance"]) == near(number(printed.sum("Distance to")[-1]))
    nearest, weights = number(rows[0]["Distance"]), []
    for row in rows:
        distance, weight = number(row["Distance"]), 1
        if settings.vote == "kernel":
            weight = exp((nearest if "nearest distance" in printed.text else 0) - distance)
        elif settings.vote == "distance":
            weight = 1 / distance if nearest else distance == 0
        for factor in ("Part", "Row weight", "Class weight"):
            weight *= number(row.get(factor, "1"))
        assert number(row.get("Weight", "1")) == near(weight)
        weights.append(weight)
    labels = np.array([row[target] for row in rows])
    if target == "amount":
        mean = np.average([number(each) for each in labels], weights=weights)
        assert number(printed.sum("Predicted")[-1]) == pytest.approx(mean, abs=0.01)
        return
    shares = {}
    for row in printed.table("Share of the vote"):
        own = np.sum(weights, where=labels == row[target])
        shares[row[target]] = own / sum(weights)
        assert number(row.get("Weight", row["Neighbours"])) == near(own)
        assert number(row["Share of the vote"]) == pytest.approx(own / sum(weights), abs=1e-3)
    for row in (rows := printed.table("Probability")):
        (_, label), (_, share), (heading, raised), (_, chance) = row.items()
        total = number(re.search(rf"their sum, {NUMBER}", printed.text)[0])
        assert total == near(sum(number(each[heading]) * classes_of(each) for each in rows))
        assert number(share) == near(shares.get(label, 0))
        assert number(raised) == near(evaluated(heading.replace("Share", share)))
        assert number(chance) == pytest.approx(number(raised) / total, abs=1e-3)


def check(why, folder):
    printed = Printed(why, folder)
    for title, lines in printed.sums.items():
        for line in (line for line in lines if not WORDS.search(line)):
            assert evaluated(line) == near(number(lines[-1])), (title, line)
    check_gaps(printed, why.settings)
    check_vote(printed, why.settings, why.target)
    for row in printed.table("Closer by"):
        usual, closer = number(row["All rows"]), number(row["Closer by"])
        total = number(re.search(rf"closer by {NUMBER}", printed.text)[0])
        assert closer == pytest.approx(max(usual - number(row["Neighbours"]), 0), abs=usual / 50)
        assert number(row["Share"]) == pytest.approx(closer / total, abs=0.01)


@pytest.mark.parametrize("target", ["class", "amount"])
@pytest.mark.parametrize(
    ("options", "columns"),
    [
        ({"scale": "standard", "vote": "distance"}, 3),
        ({"scale": "rank", "distance": "manhattan", "k": 25}, 3),
        ({"scale": "none", "vote": "kernel", "k": 25}, 14),
        ({"scale": "range", "distance": "chebyshev", "vote": "kernel"}, 14),
        ({"scale": "standard", "distance": "minkowski", "p": 3}, 3),
        ({"distance": "gower"}, 3),
        ({"distance": "hamming", "k": 55}, 3),
        ({"distance": "cosine", "scale": "none"}, 3),
        ({"distance": "cosine", "scale": "standard"}, 3),
        ({"distance": "inner_product"}, 3),
    ],
)
def test_each_distance_scale_and_vote(options, columns, target, tmp_path):
    rows = table(columns)
    model = KNN(**{"k": 5, "vote": "uniform", **options})
    model.fit(rows, target, ignore={"class", "amount", "w"} - {target})
    row = {name: 9.5 for name in rows if name[0] == "n"} | {"n1": None, "kind": "a"}
    check(model.explain(row), tmp_path)


@pytest.mark.parametrize(("target", "columns"), [("class", 5), ("amount", 5), ("amount", 14)])
def test_tuned_weights_row_weights_balance_and_calibration(target, columns, tmp_path):
    rows, classes = table(columns), target == "class"
    model = KNN(balance=classes).fit(
        rows, target, weight="w", ignore={"class", "amount"} - {target}
    )
    assert (model.settings.weighted, model.settings.calibrated) == (True, classes)
    check(model.explain(rows, row=1), tmp_path)
    check(model.explain(rows, row=1, set={"n0": 11.25, "kind": "new"}), tmp_path)
