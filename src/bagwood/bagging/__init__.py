"""The engine: resample, fit, aggregate. It knows nothing of trees or statistics.

``Resampling`` makes the draws, ``run_members`` maps them to results on an executor, and an
``Aggregator`` combines those. ``fit_ensemble`` adds out-of-bag results for members that predict.
"""

from .._compiled.stopping import stop_flag
from .adjustments import Adjustments
from .aggregators import Aggregator, as_aggregator
from .draws import Draws, RowLists
from .enough import AtLeast
from .ensemble import Batches, Learner, fit_ensemble, map_row_blocks, run_members
from .executors import Executor, Processes, Threads, count_threads, use_executor
from .left_out import LeftOut
from .out_of_bag import OutOfBag, Outputs
from .resampling import Resampling
from .samplers import Sampler, as_sampler
from .truth import Labels, Numbers, Truth

__all__ = [
    "Adjustments",
    "Aggregator",
    "AtLeast",
    "Batches",
    "Draws",
    "Executor",
    "Labels",
    "Learner",
    "LeftOut",
    "Numbers",
    "OutOfBag",
    "Outputs",
    "Processes",
    "Resampling",
    "RowLists",
    "Sampler",
    "Threads",
    "Truth",
    "as_aggregator",
    "as_sampler",
    "count_threads",
    "fit_ensemble",
    "map_row_blocks",
    "run_members",
    "stop_flag",
    "use_executor",
]
