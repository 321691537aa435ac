"""From a table of past measurements to a plan: the steps, in order."""

import numpy as np
from numpy.typing import ArrayLike

from .._core.rounding import Array
from .._progress import progress_bar, warn
from .._tables import reading
from .._tables.labels import Axis, Positional, listed
from .._tables.screening import screen
from ..selection.posing import read_limits
from . import calibration, request, tuning
from .plan import Plan
from .task import LEAST_VALUES, Columns, Task

POOL = 2_000  # with more columns than this, the points come from a sample of them
ORDINARY_GAPS = 0.2  # a column is often missing if, beyond chance, it lacks more than this share
NO_ERROR = 1e-9  # of the widest range: an expected RMSE below this is a promise of none
SHORTEST_ABSENCE = 3  # of the last rows, after which a column may have died


def plan_sampling(
    history: ArrayLike,
    m: int,
    *,
    coordinates: ArrayLike | None = None,
    candidates: ArrayLike | None = None,
    fixed: ArrayLike = (),
    groups: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    target: ArrayLike | None = None,
    noise: ArrayLike = 0,
    costs: ArrayLike | None = None,
    budget: ArrayLike | None = None,
    spacing: float | None = None,
    seed: int = 0,
    progress: bool | None = None,
) -> Plan:
    r"""Choose m columns to measure from now on, given a table of past measurements.

    Parameters
    ----------
    history
        A row per past object and a column per location, as an array or a labelled table. NaN or a
        mask marks a gap. A column that has gaps and under 10 values is never chosen, is estimated
        as NaN and counts in no error. Keep the rows in time order, if they have one. Give amounts
        that cannot be negative as logarithms or square roots, and transform the estimates and the
        ends of the bars back.
    m
        The number of columns to measure, `fixed` included. With `costs` it is the most allowed.
    coordinates
        Where each column lies, (n,) or (n, d), in like units. They help most with few rows.
        Distances are Euclidean, so give longitudes across the date line from 0 to 360, and
        places all round the globe as (x, y, z).
    candidates
        The columns that may be chosen, by position from 0 or by text label; by default all.
    fixed
        Columns that are measured already, given in the same way. They need not be candidates, and
        the rest are chosen knowing them. If there are m, the plan rates and uses those points. Its
        figures are then hopeful if they were picked on this history: to use a plan again, save it.
    groups
        A label per row, for rows that belong together but are not consecutive, or to say where
        batches end. A group stays in one fold.
    weights
        A factor on each column's squared error: 0 for a column that does not matter, and
        1 / variance for unlike units. Without them the columns that vary most decide the plan.
    target
        (k, n) or (n,), in place of `weights`: only ``target @ row`` matters, such as a total or
        one column that is kept out of `candidates`.
    noise
        The **variance** that the future instrument adds to what the history already has: one
        number, or one per column.
    costs, budget
        A cost per column and the most that may be spent; or (k, n) and (k,) for several limits,
        such as quotas. Fixed columns cost nothing.
    spacing
        The least distance, in `coordinates`, from a chosen column to any other that is measured.
    seed
        Seeds the search and the dealing of `groups`. The same call gives the same plan.
    progress
        Whether to report on stderr. By default only runs of over three seconds do.

    Returns
    -------
    Plan

    Warns
    -----
    SuspectCellWarning
        Once, before planning, if cells of the history look like no-data codes, slips or a stuck
        sensor. No value is changed.
    UserWarning
        Once, to name the columns that are empty, constant or left out, and the points that are
        lately or often missing; or if nothing is left to estimate. A point is lately missing if
        it lacks the last 3 rows or more, and often missing if since its first value it lacks over
        a fifth of them, in both cases by more than chance.

    Notes
    -----
    **The estimate of R.** Take off the mean row, and let S be the sample covariance. It is
    overconfident when rows are few, so the covariance of a row is taken to be

    .. math:: S_k + a \, (S - S_k) + D \, (b \, M + c \, I) \, D .

    :math:`S_k` is the part of S in the k leading modes of the correlations, which is trusted in
    full, and the rest has weight a ≤ 1. D is diagonal, with the standard deviations that
    :math:`S_k` leaves over. That much is added back as a smooth field and as noise: M is the
    Matérn correlation of smoothness 3/2 and length ℓ in the distance between columns. Without
    `coordinates` the distance is :math:`\sqrt{1 - \text{correlation}}`. Identical columns share
    their noise, and constant ones have none.

    **The steps.** The rows are cut into five folds of consecutive rows, so that a row is not
    predicted from its neighbours in time; or `groups` are dealt into five at random. If the rows
    that have a reading, or a target, lie mostly in one fold, they are cut into five too. Whatever
    predicts a fold (the mean, S and the points) is estimated from the other four alone.

    1. *Pilot points.* Each fold gets m points from a greedy pass, with k = 0, a = 1, b = 0.1,
       c = 0.01 and ℓ a quarter of the diagonal of the coordinates' box.
    2. *The setting.* k, a, b, c and ℓ are changed one at a time, along fixed ladders of values,
       while the folds' squared error falls. This starts from S plus noise, from a smooth field,
       and from a few modes plus noise, and the best end is kept. With k > 0, a + b + c stays at
       0.3 or more, so that the modes are never taken for the whole of a row.
    3. *The points.* R is estimated from every row, and the search of :func:`select` chooses the
       points from three starts. A greedy pass among them gives :attr:`Plan.ranking`, and the
       best single swaps give :attr:`Plan.substitutes`.
    4. *The trial.* Each fold's points are chosen afresh, from one start. The errors on the folds
       give :attr:`Plan.expected_rmse`, :attr:`Plan.rmse_by_count` and :attr:`Plan.target_rmse`.
       The plan's own points are tried on the folds too, for :attr:`Plan.if_lost` and
       :attr:`Plan.if_replaced`.
    5. *The bars.* The same errors choose η, from 3 to 30, for the Student-t factor that
       :meth:`Plan.reconstruct` describes. Then R's standard deviations are multiplied by the one
       factor that puts 95% of the errors at unmeasured columns within 1.96 of them.
       :attr:`Plan.rmse_by_column` shares out the folds' error in proportion to these bars. A
       target's bars come from its own errors.

    **Few rows.** The history is worth N independent rows: its own number, divided by how much
    more the errors of a fold add up than independent ones would. Replicates and drift lower it.
    The bars widen from the normal 95% point to Student's, with N degrees of freedom for a target
    and 2N for the columns, and the least limit for `unusual` from chi-squared to F. Where R
    gives a target more error than the folds found, it counts as ten more rows.

    **Gaps.** S then comes from the EM algorithm. It alternates between estimating each row's gaps
    from its other values, with the learner, and estimating S from the filled rows plus the
    covariance of the fills' errors, so that a filled cell never passes for a measured one. For
    the learner, S is shrunk towards a Matérn kernel plus noise, by the amounts that make the
    rows likeliest when each is left out in turn. Less is known of a column with a short record,
    so it counts as a little noisier when points are chosen, and its bars are wider. Those with
    under half the rows may get a larger factor of their own. A fold is scored on measured cells
    alone. Where it lacks a reading, it is given one drawn about EM's estimate from the whole
    history, so the figures are those of a plan with every reading. A target is scored on the rows
    that have at least half as much of it as the fullest, with the rest drawn likewise.

    **Size.** The history needs 6 different rows and may have 50 million cells; with gaps, 10
    million cells and 50,000 columns. m is at most 500, and 50 million / n. The folds choose among
    a sample of 500 columns and the plan among 2,000. Those that vary most are likeliest to be in
    it, and so are those that few others match in `costs`. EM works on interleaved sets of 150.
    Every column is still calibrated and reconstructed.

    Examples
    --------
    >>> spectra, wavelengths = wl.datasets.tecator()
    >>> plan = wl.plan_sampling(spectra, 4, coordinates=wavelengths, fixed=[0])
    >>> wavelengths[plan.points].round()
    array([ 850.,  917.,  979., 1032.])
    """
    m, seed = reading.whole_number(m, "m"), reading.whole_number(seed, "seed", least=0)
    table = request.read_history(history)
    columns = request.read_columns(table, coordinates)
    kept, allowed = request.read_points(m, fixed, candidates, columns, m if costs is None else 1)
    limits = read_limits(
        costs, budget, spacing, columns.coordinates, columns.axis, Positional.NEVER
    )
    weights, target = request.read_goal(weights, target, columns)
    noise = request.read_sizes(noise, "noise", columns.axis) / columns.unit / columns.unit
    if groups is not None:
        rows = Axis("rows of history", len(table.values), table.rows)
        groups = reading.group_numbers(groups, rows, Positional.IF_MISMATCHED)

    m, data = min(m, int(allowed.sum())), (table.values - columns.low) / columns.unit
    task = Task(m, kept, allowed, weights, np.atleast_2d(target), noise, limits, seed)
    used = ~np.isnan(data).all(axis=1)
    with progress_bar("plan_sampling", progress):
        screen(table, groups)
        data, groups = data[used], None if groups is None else groups[used]
        plan = _make_plan(data, groups, columns, task, single_target=target.ndim == 1)
    _tell_what_was_not_usable(plan, data, np.isnan(np.fmax.reduce(table.values)))
    return plan


def _make_plan(
    data: Array, groups: Array | None, columns: Columns, task: Task, single_target: bool
) -> Plan:
    """Take the five steps of :func:`plan_sampling`, on `data` in the units of the work."""
    whole, folds = tuning.hold_out(data, groups, columns.places, task)

    # 1 and 2. Pilot points, and the setting that predicts best from them.
    setting = tuning.best_setting(*tuning.choose_pilots(whole, folds, task))

    # 3. The points, and a substitute for each. Until `pool` is applied, they count within it.
    pool, pooled = task.pooled(whole, POOL)
    failing = np.logical_or(*_absences(data[:, pool]))
    ranking, substitutes = pooled.decide(whole.subset(pool), setting, failing)
    order = np.argsort(np.where(np.isin(ranking, pooled.fixed), -1, pool[ranking]), kind="stable")
    chosen, substitutes = ranking[order], substitutes[order]
    points = pool[chosen]

    # 4. The trial of those points, and of the whole method.
    samples = (fold.subset(pool) for fold in folds)
    if_lost, if_replaced = calibration.firmness(samples, chosen, substitutes, setting, pooled)
    counts = calibration.counts_to_try(len(points))
    trials = calibration.try_out(whole, folds, setting, task, counts)

    # 5. The bars.
    R, unit = whole.family(points)(setting), columns.unit
    left = calibration.target_variance_left(whole.subset(pool), chosen, setting, pooled)
    model, variance, target_variance = calibration.make_model(trials, whole, R, left, columns, task)
    by_column, by_count = calibration.error_figures(trials, counts, variance, task.weights)
    return Plan(
        points=points,
        expected_rmse=unit * float(by_count[-1]),
        rmse_by_column=unit * by_column,
        ranking=pool[ranking],
        rmse_by_count=unit * by_count,
        target_rmse=unit * np.sqrt(target_variance) if len(task.target) else None,
        if_lost=if_lost,
        substitutes=[None if at < 0 else int(pool[at]) for at in substitutes],
        if_replaced=if_replaced,
        _missing=np.isnan(data[:, points]).mean(axis=0),
        _fixed_count=len(task.fixed),
        _columns=columns,
        _model=model._replace(single_target=single_target),
    )


def _absences(data: Array) -> tuple[Array, Array]:
    """Which columns are lately missing, and which often. A record starts at its first value."""
    present = ~np.isnan(data)
    since_last, length = present[::-1].argmax(axis=0), len(data) - present.argmax(axis=0)
    gaps = length - present.sum(axis=0)
    earlier_share = (gaps - since_last + 1) / (length - since_last + 2)
    lately = (since_last >= SHORTEST_ABSENCE) & (earlier_share**since_last < 1e-3)
    by_chance = 3 * np.sqrt(ORDINARY_GAPS * (1 - ORDINARY_GAPS) * length)
    return lately, ~lately & (gaps > ORDINARY_GAPS * length + by_chance)


def _tell_what_was_not_usable(plan: Plan, data: Array, empty: Array) -> None:
    """Warn once of all the columns that make the plan less than it seems."""
    columns, chosen = plan._columns, np.isin(range(len(empty)), plan.points)
    lately, often = np.zeros((2, len(chosen)), bool)
    lately[chosen], often[chosen] = _absences(data[:, chosen])
    drop = "Add rows that have them, or drop them."
    replace = "Repair them, or keep them out of candidates and fixed."
    faults = {
        f"are empty, and get no estimates. {drop}": empty,
        f"have under {LEAST_VALUES} values, and are left out. {drop}": ~columns.usable & ~empty,
        "are constant, and taken to stay so. If dead, drop them.": columns.low == columns.high,
        f"are to be measured, but missing from the last rows. {replace}": lately,
        f"are to be measured, but often missing, which the figures ignore. {replace}": often,
    }
    names = columns.labels or range(len(columns))
    lines = [
        f"Columns {listed([names[at] for at in np.flatnonzero(where)])} {fault}"
        for fault, where in faults.items()
        if where.any()
    ]
    varying = columns.high > columns.low
    if chosen[varying].all() or plan.expected_rmse < NO_ERROR * columns.unit:
        lines.append(
            "Nothing is left to estimate, and the expected RMSE means no more than that: the "
            "points give every usable column. Lower m, or add values of other columns."
        )
    if lines:
        warn("This plan needs care:" + "".join(f"\n  {line}" for line in lines))
