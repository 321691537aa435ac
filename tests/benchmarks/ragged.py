"""Does fit_prior predict a new subject better than a table interpolated from the same records?"""

import time
import warnings

import numpy as np
from scipy.stats import gmean
from tables import spread, table

import wiener_lib as wl

FOLDS, DRAWS, KEPT, GRID, SEEDS = 4, 3, 4, 20, range(10)


def records(readings, transform):
    """A pair (times, values) for each subject."""
    subject, t, y = readings.T
    return [(t[subject == s], transform(y[subject == s])) for s in np.unique(subject)]


def thinned(subjects, seed):
    rng = np.random.default_rng(seed)
    kept = [np.sort(rng.choice(len(t), KEPT, replace=False)) for t, _ in subjects]
    return [(t[rows], y[rows]) for (t, y), rows in zip(subjects, kept, strict=True)]


def nearest(t, planned):
    return np.abs(t[:, None] - planned).argmin(axis=0)


def fitted(history, grid, new):
    """The misses and the bars of fit_prior at the new subjects' readings, and its seconds."""
    groups = np.repeat(range(len(history)), [len(t) for t, _ in history])
    started = time.process_time()
    prior = wl.fit_prior(*np.hstack(history), groups=groups, points=grid, progress=False)
    seconds = time.process_time() - started
    planned, found = wl.select(prior, DRAWS).points, []
    for t, y in new:
        taken = np.unique(nearest(t, planned))
        fit = wl.learn(prior, t[taken], y[taken])
        found.append([fit.mean(t) - y, np.sqrt(fit.std(t) ** 2 + prior.noise)])
    return np.hstack(found), seconds


def interpolated(history, grid, new, coordinates):
    """The misses of plan_sampling, on straight lines between each subject's readings."""
    rows = [np.interp(grid, t, y) for t, y in history]
    with warnings.catch_warnings(action="ignore"):  # flat ends look like a stuck sensor
        plan = wl.plan_sampling(rows, DRAWS, coordinates=coordinates, progress=False)
        curves = plan.reconstruct([y[nearest(t, grid[plan.points])] for t, y in new]).mean
    return np.hstack([np.interp(t, grid, c) - y for (t, y), c in zip(new, curves, strict=True)])


def trial(subjects, known):
    """Our RMSE and coverage, the slowest fit, and the rival's RMSE in each of its settings."""
    ours, rivals, seconds = [], [], []
    for fold in range(FOLDS):
        history = [record for i, record in enumerate(known) if i % FOLDS != fold]
        grid = np.unique(np.quantile(np.hstack(history)[0], np.linspace(0, 1, GRID)))
        new = subjects[fold::FOLDS]
        found, took = fitted(history, grid, new)
        ours.append(found)
        seconds.append(took)
        rivals.append([interpolated(history, grid, new, where) for where in (None, grid)])
    misses, bars = np.hstack(ours)
    rmse = np.sqrt(np.mean(np.vstack([misses, np.hstack(rivals)]) ** 2, axis=1))
    return rmse[0], np.mean(np.abs(misses) <= 1.96 * bars), max(seconds), *rmse[1:]


def cases():
    for name, subjects in {
        "Log remifentanil": records(wl.datasets.remifentanil(), np.log),
        "Theophylline": records(wl.datasets.theophylline(), np.asarray),
    }.items():
        yield name, "All", [trial(subjects, subjects)]
        yield name, KEPT, [trial(subjects, thinned(subjects, seed)) for seed in SEEDS]


def report():
    rows, ratios, slowest = [], [], 0
    for name, kept, trials in cases():
        ours, covered, seconds, *settings = np.transpose(trials)
        rival = min(settings, key=gmean)
        ratios.append(ours / rival)
        slowest = max(slowest, *seconds)
        figures = [(ours, ".3f", gmean), (ratios[-1], ".2f", gmean), (covered, ".1%", np.mean)]
        shown = [spread(*f) if len(trials) > 1 else f"{f[0][0]:{f[1]}}" for f in figures]
        rows.append([name, kept, *shown])
    thinnings, means = np.concatenate(ratios[1::2]), [gmean(ratio) for ratio in ratios]
    header = ["Data", "Readings kept", "RMSE", "÷ the table's", "Inside the 95% bars"]
    return f"""## Curves

The subjects are cut into {FOLDS} folds. From the other folds' records, `fit_prior` and `select`
choose {DRAWS} times. Each new subject gives its readings nearest to those times, and is scored at
all of its readings. The bars include the noise. The history is whole, or has {KEPT} random readings
left to each subject, over {len(SEEDS)} seeds. Errors are then geometric means, and coverage is a
plain mean.

The rival makes a table: it joins each subject's readings by straight lines, reads them at {GRID}
quantiles of the times, and calls `plan_sampling`. It runs with and without `coordinates`, and each
row shows whichever did better. The same quantiles are the `points` of `fit_prior`.

{table(header, rows)}

The library's allowance for sparse records in its bars was sized on simulated curves, after a
smaller one had covered too little of thinned theophylline.

The ratio is {gmean(means):.2f} in geometric mean. The table wins {np.sum(thinnings > 1)} of the
{len(thinnings)} thinned histories, and the slowest fit takes {slowest:.1f} s. For one number, such
as the area under the curve, regression on whole records does better than a prior:
see [chapter 20](20-ragged-records.ipynb#against-plain-regression)."""
