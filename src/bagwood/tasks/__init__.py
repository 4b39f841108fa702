"""What is predicted: classes or numbers. A task reads the target, and scores predictions of it."""

from .classification import Classification, MultiClassification
from .no_target import NoTarget
from .regression import Regression
from .task import Task
from .training_data import TrainingData

__all__ = [
    "Classification",
    "MultiClassification",
    "NoTarget",
    "Regression",
    "Task",
    "TrainingData",
]
