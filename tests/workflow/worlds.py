import datetime as dt

import numpy as np
import polars as pl

MONDAY = dt.date(2024, 1, 1)


def scored(rows, seed=0, rate=0.2):
    """Overconfident scores: the true log-odds are 2 z + logit(rate), and it says 5 z."""
    rng = np.random.default_rng(seed)
    truth = (rng.random(rows) < rate).astype(int)
    z = rng.normal(size=rows) + 2 * truth - 1
    return pl.DataFrame({"truth": truth, "score": 1 / (1 + np.exp(-5 * z))})


def labelled(caught, cases=200, alarms=20):
    truth = [1] * cases + [0] * cases
    pred = [1] * caught + [0] * (cases - caught) + [1] * alarms + [0] * (cases - alarms)
    return pl.DataFrame({"truth": truth, "pred": pred})


def weeks(caught, **more):
    """A week for each count of cases caught, with rows on each of its days."""
    return pl.concat(
        part.with_columns(ts=pl.Series([week(at, day % 7) for day in range(len(part))]))
        for at, each in enumerate(caught)
        for part in [labelled(each, **more)]
    )


def week(number, day=0):
    return MONDAY + dt.timedelta(7 * number + day)


LAUNCH = labelled(1800, 2000, 200)
