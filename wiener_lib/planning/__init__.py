"""From a table of past measurements to the columns worth measuring, with error bars that hold.

Start at `sampling`, which takes the steps in order.

- `request` reads the arguments into a `task`, which also chooses columns for an estimate of R.
- `estimation` estimates R, with `gaps` for EM, and `tuning` picks its setting on held-out rows.
- `calibration` tries the plan on those rows, for its figures and its bars.
- The finished `plan` reconstructs. `storage` keeps it, and `legacy` opens what releases stored.
"""

from .plan import Plan, Reconstruction, load_plan
from .sampling import plan_sampling

__all__ = ["Plan", "Reconstruction", "load_plan", "plan_sampling"]
