"""How far predicted numbers are from the truth. All arithmetic is in float64."""

import sys
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from assay.base.arrays import Floats
from assay.base.errors import InputError
from assay.metrics._checks import check_range, refuse_any
from assay.metrics._outputs import Loss, Outputs


def _absolute(actual: Floats, predicted: Floats) -> Floats:
    return np.abs(predicted - actual)


def _relative(actual: Floats, predicted: Floats) -> Floats:
    return np.abs(predicted - actual) / np.maximum(np.abs(actual), sys.float_info.epsilon)


def _squared_log_error(outputs: Outputs) -> Floats:
    for name, values in (("y_true", outputs.actual), ("y_pred", outputs.predicted)):
        refuse_any(name, values, values <= -1, "A logarithmic error needs values above -1.")
    return outputs.mean(lambda actual, predicted: np.square(np.log1p(predicted) - np.log1p(actual)))


def pinball(alpha: float) -> Loss:
    check_range("alpha", alpha, 0, 1)

    def loss(actual: Floats, predicted: Floats) -> Floats:
        shortfall = actual - predicted
        return np.maximum(alpha * shortfall, (alpha - 1) * shortfall)

    return loss


def deviance(outputs: Outputs, power: float) -> Loss:
    """The unit deviance of a Tweedie distribution, once the rows are seen to be in its range."""
    check_range("power", power, -sys.float_info.max, sys.float_info.max)
    if 0 < power < 1:
        raise InputError(f"No Tweedie distribution has power={power}. Use at most 0 or at least 1.")
    actual, predicted, _, _ = outputs.single("A deviance")
    needs = f"A deviance of power {power} needs values"
    if power != 0:
        refuse_any("y_pred", predicted, predicted <= 0, f"{needs} above 0.")
    if power >= 2:
        refuse_any("y_true", actual, actual <= 0, f"{needs} above 0.")
    elif power >= 1:
        refuse_any("y_true", actual, actual < 0, f"{needs} of 0 or more.")

    def loss(y: Floats, mu: Floats) -> Floats:
        if power == 0:
            return np.square(y - mu)
        if power == 1:
            return 2 * (y * np.log(np.where(y > 0, y / mu, 1)) + (mu - y))
        if power == 2:
            return 2 * ((y / mu - 1) - np.log(y / mu))
        one, two = 1 - power, 2 - power
        half: Floats = y.clip(min=0) ** two / (one * two) - y * mu**one / one + mu**two / two
        return 2 * half

    return loss


def mean_squared_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
) -> Any:
    """The mean squared error.

    With several outputs, `multioutput` is "uniform_average", "raw_values" (a value for each) or
    a weight for each. The other regression metrics take it in the same way.

    >>> mean_squared_error([1, 2], [1, 5])
    4.5
    """
    outputs = Outputs.of(y_true, y_pred, sample_weight, multioutput)
    return outputs.combined(outputs.squared_error())


def root_mean_squared_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
) -> Any:
    """The root of each output's mean squared error.

    >>> root_mean_squared_error([0, 0], [1, 7])
    5.0
    """
    outputs = Outputs.of(y_true, y_pred, sample_weight, multioutput)
    return outputs.combined(np.sqrt(outputs.squared_error()))


def mean_absolute_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
) -> Any:
    """The mean size of the errors.

    >>> mean_absolute_error([1, 2], [1, 5])
    1.5
    """
    outputs = Outputs.of(y_true, y_pred, sample_weight, multioutput)
    return outputs.combined(outputs.mean(_absolute))


def mean_absolute_percentage_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
) -> Any:
    """The mean error as a fraction of the actual value. An actual 0 makes it huge, not infinite.

    >>> mean_absolute_percentage_error([10, 20], [15, 20])
    0.25
    """
    outputs = Outputs.of(y_true, y_pred, sample_weight, multioutput)
    return outputs.combined(outputs.mean(_relative))


def mean_squared_log_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
) -> Any:
    """The mean squared error of log(1 + value).

    >>> mean_squared_log_error([0], [np.e - 1])
    1.0
    """
    outputs = Outputs.of(y_true, y_pred, sample_weight, multioutput)
    return outputs.combined(_squared_log_error(outputs))


def root_mean_squared_log_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
) -> Any:
    """The root of each output's mean squared error of log(1 + value).

    >>> root_mean_squared_log_error([0], [np.e - 1])
    1.0
    """
    outputs = Outputs.of(y_true, y_pred, sample_weight, multioutput)
    return outputs.combined(np.sqrt(_squared_log_error(outputs)))


def mean_pinball_loss(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    alpha: float = 0.5,
    multioutput: str | ArrayLike = "uniform_average",
) -> Any:
    """The loss that the `alpha` quantile minimises: `alpha` a unit under, `1 - alpha` over.

    >>> mean_pinball_loss([10], [6], alpha=0.75)
    3.0
    """
    outputs = Outputs.of(y_true, y_pred, sample_weight, multioutput)
    return outputs.combined(outputs.mean(pinball(alpha)))


def median_absolute_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    multioutput: str | ArrayLike = "uniform_average",
    sample_weight: ArrayLike | None = None,
) -> Any:
    """The median size of the errors.

    >>> median_absolute_error([0, 0, 0], [1, 2, 90])
    2.0
    """
    outputs = Outputs.of(y_true, y_pred, sample_weight, multioutput)
    return outputs.combined(outputs.quantile(_absolute, 0.5))


def max_error(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """The size of the largest error.

    >>> max_error([0, 0, 0], [1, 2, 90])
    90.0
    """
    actual, predicted, _, _ = Outputs.of(y_true, y_pred).single("max_error")
    return float(np.abs(np.subtract(predicted, actual, dtype=np.float64)).max())


def mean_tweedie_deviance(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    power: float = 0,
) -> float:
    """The mean deviance: `power` 0 is squared error, 1 Poisson and 2 gamma.

    >>> mean_tweedie_deviance([1, 2], [1, 5])
    4.5
    """
    outputs = Outputs.of(y_true, y_pred, sample_weight)
    return float(outputs.mean(deviance(outputs, power))[0])


def mean_poisson_deviance(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """The mean deviance of predicted counts.

    >>> mean_poisson_deviance([0, 3], [1, 3])
    1.0
    """
    return mean_tweedie_deviance(y_true, y_pred, sample_weight=sample_weight, power=1)


def mean_gamma_deviance(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """The mean deviance of predicted positive amounts, which depends only on their ratios.

    >>> mean_gamma_deviance([2, 3], [2, 3])
    0.0
    """
    return mean_tweedie_deviance(y_true, y_pred, sample_weight=sample_weight, power=2)
