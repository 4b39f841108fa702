"""The simulations of ``benchmarks.honesty``: each module's ``rows`` checks one kind of promise."""

from typing import NamedTuple


class Promise(NamedTuple):
    """One promise in one case: the range that a figure should lie in, and the figure measured."""

    promise: str
    case: str
    target: tuple[float, float]
    measured: float

    @property
    def held(self) -> bool:
        return self.target[0] <= self.measured <= self.target[1]
