"""Taking scikit-learn's configuration along to other threads and processes.

It belongs to one thread, so a worker would otherwise lose ``set_config(transform_output=...)``.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from sklearn import config_context, get_config

T = TypeVar("T")


@dataclass(frozen=True)
class Configured(Generic[T]):
    """A task that runs, wherever it is called, under the configuration in which it was wrapped."""

    task: Callable[..., T]
    config: dict[str, Any] = field(default_factory=get_config)

    def __call__(self, *args: Any) -> T:
        """The task's result."""
        with config_context(**self.config):
            return self.task(*args)
