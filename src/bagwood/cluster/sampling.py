"""How large the samples of partitioned data are, and which rows each takes from each partition.

Each batch of members draws its resamples from one sample. One more sample judges them all.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._messages import message
from ..bagging.resampling import MAX_ROWS, resample_size
from .survey import Survey

JUDGED = 0  # The number of the sample that judges. Those of the batches follow.

_MOST_SAMPLES = 32  # Each costs a share of a pass over the data, and a ranking.
_COVERAGE = 4  # Below that limit, the samples together hold every row about this often.
_SMALL_CELLS, _SMALL_ROWS = 2**21, (2**8, 2**17)  # A sample this small fits any worker.
_DEFAULT_BYTES, _DEFAULT_ROWS = 2**30, 2**20  # Larger samples must be asked for.


@dataclass(frozen=True, eq=False)
class Sampling:
    """The samples of one fit. Given `m`, they depend on the seed and the partitions alone.

    Attributes
    ----------
    lengths : array of int
        The rows of each partition.
    seed : int
    m : int or None
        The resample size; None leaves it to the sampler.
    size, judged_size : int
        The rows in a batch's sample, and in the one that judges.
    """

    lengths: NDArray[np.int64]
    seed: int
    m: int | None
    size: int
    judged_size: int

    @classmethod
    def plan(
        cls, survey: Survey, max_samples: Any, sampler_decides: bool, room: float, seed: int
    ) -> "Sampling":
        """Samples of twice the resample size, for threads that have `room` bytes each."""
        n_rows, n_features = survey.fingerprint.n_rows, len(survey.schema.kinds)
        # The pieces and the joined rows; their encoding and ranks; the grower's own arrays.
        bytes_per_row = 2 * survey.bytes_per_row + 20 * n_features + 200
        small = min(n_rows, int(np.clip(_SMALL_CELLS // n_features, *_SMALL_ROWS)))
        if max_samples is None:
            most = max(1, min(min(room, _DEFAULT_BYTES) / bytes_per_row, _DEFAULT_ROWS))
            # A power of two, so that a little more or less memory changes nothing.
            size = min(n_rows, max(small, 2 ** int(math.log2(most))))
            m = None if size == n_rows or sampler_decides else size // 2
        else:
            m = resample_size(max_samples, n_rows)
            size = min(n_rows, max(small, 2 * m))
            if size > (most := max(small, min(room / bytes_per_row, MAX_ROWS))):
                template = (
                    "Resamples of {:,} rows need about {:,.1f} GB for each thread, and there are "
                    "{:,.1f} GB. Lower {max_samples} to {:,} or leave it out, or use workers with "
                    "more memory."
                )
                needed, free = size * bytes_per_row / 1e9, max(room, 0) / 1e9
                raise MemoryError(message(template, m, needed, free, int(most) // 2))
        return cls(survey.lengths, seed, m, size, small)

    @property
    def is_whole(self) -> bool:
        """Whether a sample holds all rows."""
        return bool(self.size == self.lengths.sum())

    def batches(self, n_members: int) -> dict[int, range]:
        """Each sample's number, and its members."""
        wanted = 1 if self.is_whole else math.ceil(_COVERAGE * self.lengths.sum() / self.size)
        count = min(wanted, _MOST_SAMPLES, n_members)
        return {
            i + 1: range(i * n_members // count, (i + 1) * n_members // count) for i in range(count)
        }

    def rows(self, sample: int, partition: int) -> NDArray[np.int64]:
        """The rows, ascending, that a sample takes from a partition.

        Each partition gives its share to within one row, and every row has the same chance, so
        neither the order of the data nor the partitions' sizes can bias a sample.
        """
        n_rows, size = int(self.lengths.sum()), self.judged_size if sample == JUDGED else self.size
        start, length = int(self.lengths[:partition].sum()), int(self.lengths[partition])
        offset = int(self._generator(sample).integers(n_rows))
        before, after = ((end * size + offset) // n_rows for end in (start, start + length))
        rng = self._generator(sample, partition)
        return np.sort(rng.choice(length, after - before, replace=False, shuffle=False))

    def row_numbers(self, sample: int) -> NDArray[np.int64]:
        """A sample's rows, numbered through all partitions."""
        starts = np.cumsum(self.lengths) - self.lengths
        return np.concatenate([start + self.rows(sample, k) for k, start in enumerate(starts)])

    def _generator(self, *key: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))
