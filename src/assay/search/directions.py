"""Which directions to project wide rows on, and how many, judged on a sample."""

import math

import numpy as np

from assay.base.arrays import Array

# Each is cut into equal segments with none to spare.
WIDTHS = (32, 48, 64, 80, 96, 128, 160, 192, 224, 256, 336, 384, 448, 512)
SAMPLE, PROBES = 1536, 64
# Up to this many columns, finding all the directions is as quick as finding the first.
_FEW_COLUMNS = 400
_SPARE_DIRECTIONS = 16
# Over scoring one code: of a survivor, and of each of its columns; of projecting a value.
_SURVIVOR_COST, _SURVIVOR_COLUMN_COST, _PROJECTING_COST = 8000, 4, 6
# The queries that an index is expected to answer; and the rank, among all the rows, of the usual
# reach while a search for ten is under way.
_QUERIES, _RANK = 10_000, 39


def chosen_directions(points: Array, rows: int, random: np.random.Generator) -> Array | None:
    """The principal directions that make a search cheapest, or None if all the columns do.

    `points` are centred float32: `PROBES` that stand for queries, and then a sample of
    that many `rows`.
    """
    probes, sample, columns = points[:PROBES], points[PROBES:], points.shape[1]
    for most in (columns,) if columns <= _FEW_COLUMNS else (128, min(WIDTHS[-1], columns * 2 // 3)):
        basis = _principal_directions(sample, most, random)
        widths = np.array([width for width in WIDTHS if width <= min(most, columns * 2 // 3)])
        turned = points @ basis[:, : widths[-1]]
        surviving = _surviving_shares(points, turned, widths, math.ceil(_RANK * SAMPLE / rows))
        finishing = surviving * (_SURVIVOR_COST + _SURVIVOR_COLUMN_COST * columns)
        costs = widths * (1 + _PROJECTING_COST * columns / _QUERIES) + finishing
        even_share = np.square(probes).sum() * widths[-1] / columns
        concentrated = np.square(turned[:PROBES]).sum() > 1.5 * even_share
        if finishing[-1] < 2 * widths[-1] or not concentrated:
            break
    return basis[:, : widths[costs.argmin()]] if costs.min() < 0.9 * columns else None


def product_error(columns: int, directions: float) -> float:
    """Of a float32 projection on unit directions, relative to the length of the row."""
    return (columns + 8) * 2.0**-23 * math.sqrt(directions)


def _surviving_shares(points: Array, turned: Array, widths: Array, rank: int) -> Array:
    """For each width, the share of the sample that looks within a probe's `rank` nearest."""
    nearest = np.partition(_squared_gaps(points), rank - 1)[:, rank - 1, None].clip(0) ** 0.5
    lengths = np.linalg.norm(points[:PROBES], axis=1, keepdims=True)
    gaps, shares = np.zeros((PROBES, len(points) - PROBES), np.float32), []
    for start, width in zip([0, *widths], widths, strict=False):
        gaps += _squared_gaps(turned[:, start:width])
        slacks = 2 * product_error(points.shape[1], width) * lengths
        shares.append(np.count_nonzero(gaps <= (nearest + slacks) ** 2) / gaps.size)
    return np.array(shares)


def _squared_gaps(points: Array) -> Array:
    """From each probe to each row of the sample."""
    squares = np.einsum("ij,ij->i", points, points)
    gaps: Array = -2 * points[:PROBES] @ points[PROBES:].T
    gaps += squares[:PROBES, None]
    gaps += squares[PROBES:]
    return gaps


def _principal_directions(sample: Array, count: int, random: np.random.Generator) -> Array:
    """The most varied first. Some of many are found by subspace iteration."""
    if count == sample.shape[1]:
        return np.ascontiguousarray(np.linalg.eigh(sample.T @ sample)[1][:, ::-1])
    basis = sample.T @ random.standard_normal((len(sample), count + _SPARE_DIRECTIONS), np.float32)
    basis = np.linalg.qr(sample.T @ (sample @ basis))[0]
    reduced = sample @ basis
    directions: Array = basis @ np.linalg.eigh(reduced.T @ reduced)[1][:, ::-1][:, :count]
    return directions
