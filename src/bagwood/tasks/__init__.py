"""What is predicted: classes, numbers or survival. A task reads the target and scores outputs."""

from .classification import Classification, MultiClassification
from .no_target import NoTarget
from .regression import Regression
from .survival import Survival
from .task import Task
from .training_data import TrainingData

__all__ = [
    "Classification",
    "MultiClassification",
    "NoTarget",
    "Regression",
    "Survival",
    "Task",
    "TrainingData",
]
