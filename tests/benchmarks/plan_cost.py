"""The time and memory that plans take: wide histories, growth with gaps, and missing readings."""

import time
import timeit
import tracemalloc

import numpy as np
from scipy.ndimage import gaussian_filter1d
from tables import table

import wiener_lib as wl

WIDTHS = (500, 2_000, 50_000)
GROWTH = ((100, 150), (1_000, 150), (100, 1_500))


def noisy_curves(rows: int, columns: int, seed: int = 0) -> np.ndarray:
    rng = np.random.default_rng(seed)
    smooth = gaussian_filter1d(rng.standard_normal((rows, 500)), 8)
    return smooth[:, np.arange(columns) * 500 // columns] + rng.normal(0, 0.02, (rows, columns))


def plan_from(history: np.ndarray, m: int) -> wl.Plan:
    return wl.plan_sampling(history, m, coordinates=np.arange(history.shape[1]), progress=False)


def peak_bytes(history: np.ndarray, m: int) -> int:
    tracemalloc.start()
    plan_from(history, m)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak + history.nbytes


def with_gaps(values: np.ndarray, share: float) -> np.ndarray:
    return np.where(np.random.default_rng(2).random(values.shape) < share, np.nan, values)


def seconds(call, repeats: int = 1) -> float:
    return min(timeit.repeat(call, timer=time.process_time, number=1, repeat=repeats))


def wide(columns: int) -> tuple[str, str, str]:
    history, held_out = noisy_curves(200, columns), noisy_curves(500, columns, seed=1)
    started = time.process_time()
    plan = plan_from(history, 20)
    elapsed = time.process_time() - started
    errors = plan.reconstruct(held_out[:, plan.points])[0] - held_out
    return f"200 × {columns:,}", f"{elapsed:.1f} s", f"{np.sqrt(np.mean(errors**2)):.4f}"


def growth(rows: int, columns: int) -> np.ndarray:
    history = with_gaps(noisy_curves(rows, columns), 0.2)
    return np.array([seconds(lambda: plan_from(history, 10)), peak_bytes(history, 10) / 1e6])


def slowing_by_missing_readings() -> float:
    plan = plan_from(noisy_curves(200, 200), 30)
    whole = noisy_curves(2_000, 200, seed=1)[:, plan.points]
    gappy = with_gaps(whole, 0.1)
    return seconds(lambda: plan.reconstruct(gappy), 9) / seconds(lambda: plan.reconstruct(whole), 9)


def report() -> str:
    widths = [wide(columns) for columns in WIDTHS]
    peak = peak_bytes(noisy_curves(200, WIDTHS[-1]), 20) / 1e9
    costs = [growth(*shape) for shape in GROWTH]
    sizes = [
        (f"{rows:,} × {columns:,}", f"{cost[0]:.1f} s", f"{cost[1]:.0f} MB")
        for (rows, columns), cost in zip(GROWTH, costs, strict=True)
    ]
    return f"""## Wide histories

Plans of 20 points from synthetic noisy curves, with the RMSE on 500 further curves. The widest
needs {peak:.2f} GB. Memory here is the peak size of all arrays, the history included.

{table(["History", "Time", "RMSE"], widths)}

Gaps cost more. These are plans of 10 points, with a fifth of the history missing.

{table(["History", "Time", "Memory"], sizes)}

`reconstruct` on 2,000 rows of 30 readings, for 200 columns, takes
{slowing_by_missing_readings():.1f} times as long when a tenth of the readings are missing."""
