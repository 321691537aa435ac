"""A Matérn covariance and the noise, by restricted maximum likelihood (chapter 19).

The readings have the covariance variance * (C + ratio * I), where C holds the correlations.
"""

from dataclasses import dataclass, replace
from itertools import product
from typing import Literal, NamedTuple

import numpy as np
from scipy.linalg import orth
from scipy.optimize import minimize, minimize_scalar
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist, squareform

from .._core.rounding import Array
from .._progress import report
from ..kernels import matern_at
from .kriging import LEAST_RATIO, Regression

MOST_RATIO = 1e4
LONGEST = 100.0  # the limit of a length, as a multiple of the survey's extent
SHORTEST = 0.02  # and as a fraction of the usual distance to the nearest site
SMOOTHNESSES = (0.5, 1.5, 2.5, np.inf)
MOST_MODELS, LEAST_ODDS = 4, 0.05  # of those averaged, against the likeliest
UNLIKE_EXTENTS = 2  # inputs whose extents differ by more than this factor may be in unlike units
MOST_COMPARED = 500  # with more readings, the models are compared on a subsample
STEP = 1e-3  # in the log of a distance, to find the slope of the correlation

# One length in the inputs' own units; one after each is divided by its extent; one for each
# input; or two at an angle.
Shape = Literal["round", "scaled", "axes", "turned"]


class Readings(NamedTuple):
    """A survey whose places were divided by their `extents`, and whose y is of size 1."""

    places: Array
    extents: Array
    trend: Array  # a column per term
    y: Array
    noise: float | None  # if it is known


@dataclass(frozen=True)
class Model:
    """One Matérn covariance, and how well it explains the readings."""

    shape: Shape
    smoothness: float
    parameters: Array  # the log of each length, any angle, and last the log of the ratio
    variance: float = 1.0
    score: float = np.inf  # BIC, less that of pure noise: the lower the better

    @property
    def ratio(self) -> float:
        return float(np.exp(self.parameters[-1]))

    @property
    def lengths(self) -> Array:
        return np.exp(self.parameters[: 2 if self.shape == "turned" else -1])

    @property
    def endless(self) -> Array:
        """Which lengths have run to their upper limit, or stalled on the plateau before it."""
        return self.lengths > LONGEST / 2

    def stretch(self, extents: Array) -> Array:
        """The matrix that takes the scaled places to where every length is 1."""
        if self.shape == "turned":
            cos, sin = np.cos(self.parameters[2]), np.sin(self.parameters[2])
            return np.array([[cos, -sin], [sin, cos]]) / self.lengths
        axes = extents / extents.max() if self.shape == "round" else np.ones(len(extents))
        return np.diag(axes / self.lengths)


def fit_matern(readings: Readings) -> list[tuple[float, Model]]:
    """The models that the readings leave plausible, with their weights, the likeliest first."""
    few = _subsample(readings)
    models = [maximise(few, starts(few, *kind)) for kind in product(_shapes(few), SMOOTHNESSES)]
    models.sort(key=lambda model: model.score)
    if few is not readings:
        return [(1.0, maximise(readings, models[:1]))]
    # As lengths run to their limit the variance grows without bound, and would swamp an average.
    models[1:] = [model for model in models[1:] if not model.endless.all()]
    odds = np.exp([(models[0].score - model.score) / 2 for model in models[:MOST_MODELS]])
    odds = odds[odds > LEAST_ODDS]
    return list(zip(odds / odds.sum(), models, strict=False))


def _shapes(readings: Readings) -> list[Shape]:
    """The shapes that suit these inputs, and that there are enough readings to fit."""
    dimension, freedom = len(readings.extents), len(readings.y) - readings.trend.shape[1]
    unlike = readings.extents.max() > UNLIKE_EXTENTS * readings.extents.min()
    suitable: dict[Shape, bool] = {
        "round": True,
        "scaled": unlike,
        "axes": (unlike or dimension > 2) and freedom > dimension + 2,
        "turned": dimension == 2 and freedom > 5,
    }
    return [shape for shape in suitable if suitable[shape]]


def fit_noise(gram: Array, trend: Array, y: Array) -> float:
    """The likeliest noise, given the covariance of f at the sites. y is of size 1."""

    def deviance(log_noise: float) -> float:
        report(f"the noise of {len(y):,} readings")
        return Regression(gram + np.exp(log_noise) * np.eye(len(y)), trend, y).deviance(1)

    least = LEAST_RATIO * np.diag(gram).max(initial=LEAST_RATIO)
    return float(np.exp(minimize_scalar(deviance, bounds=np.log([least, least + 10])).x))


def starts(readings: Readings, shape: Shape, smoothness: float) -> list[Model]:
    """A coarse grid of models, since the likelihood may have several peaks."""
    sizes = np.linspace(np.log(2 * _spacing(readings)), 0, 3)  # the mean log of the lengths
    ratios = [0.3, 0.003] if readings.noise is None else [readings.noise or LEAST_RATIO]
    count = readings.places.shape[1] if shape == "axes" else 1
    layouts = [[size] * count for size in sizes]
    if shape == "turned":
        angles = np.arange(8) * np.pi / 8
        layouts = [[size + 1, size - 1, angle] for angle, size in product(angles, sizes)]
    grid = product(layouts, np.log(ratios))
    return [Model(shape, smoothness, np.append(layout, log_ratio)) for layout, log_ratio in grid]


def maximise(readings: Readings, starts: list[Model]) -> Model:
    """Climb the likelihood from the best of `starts`, which share a shape and a smoothness."""
    start = min(starts, key=lambda model: _regress(readings, model)[0]) if starts[1:] else starts[0]
    bounds = np.full((len(start.parameters), 2), [-np.inf, np.inf])
    bounds[: len(start.lengths)] = np.log([shortest(readings), LONGEST])
    bounds[-1] = np.log([LEAST_RATIO, LEAST_RATIO if readings.noise == 0 else MOST_RATIO])
    if readings.noise:  # the ratio then sets the variance
        bounds[-1] = np.log(readings.noise) + np.log([LEAST_RATIO, MOST_RATIO])

    def objective(parameters: Array) -> tuple[float, Array]:
        report(f"the likelihood of {len(readings.y):,} readings, at smoothness {start.smoothness}")
        return _deviance_and_gradient(readings, replace(start, parameters=parameters))

    found = minimize(objective, start.parameters, jac=True, bounds=bounds, options={"ftol": 1e-9})
    model = replace(start, parameters=found.x)
    deviance, variance, regression = _regress(readings, model)
    white = Regression(np.eye(len(readings.y)), readings.trend, readings.y)
    # Infinite smoothness and endless stripes are bold claims, so each counts as a parameter.
    bold = (model.smoothness == np.inf, model.shape == "turned" and model.endless.any())
    further = len(found.x) - (readings.noise is not None) + sum(bold)
    score = deviance - white.deviance(white.misfit / white.freedom)
    return replace(model, variance=variance, score=score + further * np.log(white.freedom))


def _regress(readings: Readings, model: Model) -> tuple[float, float, Regression]:
    """The deviance, and the variance that goes with the model's ratio."""
    distances = pdist(readings.places @ model.stretch(readings.extents))
    K = squareform(matern_at(distances, 1, model.smoothness))
    np.fill_diagonal(K, 1 + max(model.ratio, LEAST_RATIO))
    regression = Regression(K.T, readings.trend, readings.y)
    likeliest = regression.misfit / regression.freedom
    variance = readings.noise / model.ratio if readings.noise else likeliest
    return regression.deviance(variance), variance, regression


def _deviance_and_gradient(readings: Readings, model: Model) -> tuple[float, Array]:
    """Both for each degree of freedom, so that the first step is of a sensible size."""
    deviance, variance, regression = _regress(readings, model)
    by_entry = regression.gradient(variance)
    by_ratio = np.trace(by_entry) * model.ratio * (model.ratio >= LEAST_RATIO)
    by_ratio -= regression.freedom - regression.misfit / variance  # 0 at the likeliest variance

    stretched = readings.places @ model.stretch(readings.extents)
    r = pdist(stretched)
    nearer, farther = (matern_at(r, np.exp(-step), model.smoothness) for step in (-STEP, STEP))
    pull = squareform(by_entry, checks=False) * (farther - nearer) / (2 * STEP)
    pull = squareform(np.divide(pull, r**2, out=np.zeros(len(r)), where=r > 0))
    # Entry (i, j) is the gradient for adding a little of stretched coordinate i to coordinate j.
    strain = 2 * stretched.T @ (pull.sum(axis=1)[:, None] * stretched - pull @ stretched)
    by_shape = -np.diag(strain) if len(model.lengths) > 1 else [-np.trace(strain)]
    if model.shape == "turned":
        aspect = model.lengths[0] / model.lengths[1]
        by_shape = [*by_shape, strain[0, 1] * (1 / aspect - aspect)]
    return deviance / regression.freedom, np.append(by_shape, by_ratio) / regression.freedom


def shortest(readings: Readings) -> float:
    """The lower limit of a length."""
    return SHORTEST * _spacing(readings)


def _spacing(readings: Readings) -> float:
    """The median distance from a site to the nearest other."""
    sites = np.unique(readings.places, axis=0)
    return float(np.median(KDTree(sites).query(sites, 2)[0][:, 1].clip(max=1)))


def _subsample(readings: Readings) -> Readings:
    """Readings at random, each with its neighbour: close pairs tell roughness from noise."""
    if len(readings.y) <= MOST_COMPARED:
        return readings
    rows = np.random.default_rng(0).choice(len(readings.y), MOST_COMPARED // 2, replace=False)
    rows = np.union1d(rows, KDTree(readings.places).query(readings.places[rows], 2)[1])
    if np.ptp(readings.y[rows]) == 0:  # all the variation lies in a few other readings
        return readings
    return readings._replace(
        places=readings.places[rows], trend=orth(readings.trend[rows]), y=readings.y[rows]
    )
