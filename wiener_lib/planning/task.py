"""What the user asks of a plan, and the choice of columns that answers it for an estimate of R."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._core.rounding import Array, row_squares
from ..selection.columns import choose_columns
from ..selection.limits import Limits
from .covariance import Moments, Setting


@dataclass(frozen=True, eq=False)
class Task:
    """Choose m columns, `fixed` included, for the least error in what matters."""

    m: int
    fixed: Array  # positions, in the user's order
    allowed: Array  # a mask, which includes the fixed columns
    weights: Array
    target: Array  # (k, n), with no rows if it is the columns themselves that matter
    noise: Array
    limits: Limits | None
    seed: int

    def unfixed(self) -> "Task":
        """The same task with a free hand, unless it is only being fixed that meets the limits."""
        return self if self.limits is not None else replace(self, fixed=self.fixed[:0])

    def open_columns(self) -> Array:
        """The columns that could join the fixed ones."""
        offered = np.setdiff1d(np.flatnonzero(self.allowed), self.fixed)
        if (limits := self.limits) is None:
            return offered
        clear = ~limits.too_close(self.fixed.tolist(), offered).any(axis=0)
        return offered[limits.affordable([], offered) & clear]

    def has_reading(self, rows: Array) -> Array:
        """Which rows have a value in some column that the plan could measure."""
        read = self.fixed if self.m == len(self.fixed) else [*self.fixed, *self.open_columns()]
        return np.asarray(~np.isnan(rows)[:, read].all(axis=1))

    def scorable(self, rows: Array) -> Array:
        """For each row and target, whether enough of it was measured to score an estimate."""
        share = ~np.isnan(rows) @ np.abs(self.target.T)
        return share >= share.max(axis=0) / 2

    def readable_in(self, rows: Array) -> "Task":
        """Offer only columns that most of these rows have a value in, if that leaves a choice."""
        allowed = self.allowed & (np.isnan(rows).mean(axis=0) <= 0.5)
        allowed[self.fixed] = True
        enough = self.limits is None and allowed.sum() >= 2 * self.m
        return replace(self, allowed=allowed) if enough else self

    def squared_errors(self, errors: Array) -> Array:
        """What matters in each row of errors, in which 0 stands for a gap."""
        if len(self.target):
            # One sum per row is little to judge by, so count its terms' own errors as well.
            return row_squares(errors @ self.target.T) + errors**2 @ row_squares(self.target.T)
        return errors**2 @ self.weights

    def pooled(self, whole: Moments, size: int) -> tuple[Array, "Task"]:
        """About `size` columns that stand for them all, and the same task on those alone."""
        # The order of their contents breaks ties, so that a shuffle can only shuffle the plan.
        order = np.lexsort((whole.source, whole.source < 0))
        matters = np.sqrt(row_squares(self.target.T) if len(self.target) else self.weights)
        merit = np.sqrt(row_squares(whole.factor)) * (matters / matters.mean() + 1)
        priority, chance = np.empty(len(order)), np.ones(len(order))
        priority[order] = merit[order] / (1 - np.random.default_rng(self.seed).random(len(order)))

        free, sure = self.open_columns(), self.fixed
        if len(order) > size and self.limits is not None and self.limits.spacing and len(free):
            # If m points fit among all the columns, they must fit among these.
            sure = np.append(sure, self.limits.packing(free, self.m)[: self.m])
        forbidden = np.setdiff1d(order, np.append(free, sure))
        free = np.setdiff1d(free, sure)
        for part, rival in ((free, forbidden), (forbidden, free)):
            room = size - min(len(rival), size // 2)
            if len(part) > room:
                # A column passes the cut with chance merit / cut. Dividing by it keeps J unbiased.
                ranked = part[np.argsort(-priority[part], kind="stable")]
                if cut := priority[ranked[room]]:
                    chance[part] = np.minimum(merit[part] / cut, 1)
                chance[ranked[room:]] = 0
        pool = order[chance[order] > 0]
        position = np.empty(len(order), np.intp)
        position[pool] = np.arange(len(pool))
        return pool, replace(
            self,
            fixed=position[self.fixed],
            allowed=self.allowed[pool],
            weights=self.weights[pool] / chance[pool],
            target=self.target[:, pool] / chance[pool],
            noise=self.noise[pool],
            limits=None if self.limits is None else self.limits.subset(pool),
        )

    def choose(self, known: Moments, setting: Setting, starts: int) -> Array:
        """The points, `fixed` first and then in the order in which a greedy pass takes them."""
        if self.m == len(self.fixed):
            return self.fixed
        R = known.matrix(setting)
        goal: dict[str, Any] = (
            {"target": self.target} if len(self.target) else {"weights": self.weights}
        )
        # A fit on m readings has m + 1 coefficients, and a short record fixes them less well.
        noise = self.noise + (self.m + 1) * known.doubt
        goal |= {"noise": noise, "fixed": self.fixed, "seed": self.seed}
        allowed = np.flatnonzero(self.allowed)
        points = choose_columns(
            R, self.m, candidates=allowed, limits=self.limits, starts=starts, **goal
        )
        if starts and len(points) > len(self.fixed) + 1:
            points = choose_columns(R, len(points), candidates=np.sort(points), starts=0, **goal)
        return np.asarray(points, np.intp)
