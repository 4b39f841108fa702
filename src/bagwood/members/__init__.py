"""What an ensemble is made of: bagwood's own trees, or copies of any outside learner.

Each kind has a recipe, which says how members are fitted, and a class for the fitted members.
"""

from .base import MemberRecipe, Members, Plan
from .learners import LearnerRecipe, Learners
from .single_tree import SingleTreeRecipe
from .survival_trees import SurvivalRecipe, SurvivalTrees
from .trees import TreeRecipe, Trees

__all__ = [
    "LearnerRecipe",
    "Learners",
    "MemberRecipe",
    "Members",
    "Plan",
    "SingleTreeRecipe",
    "SurvivalRecipe",
    "SurvivalTrees",
    "TreeRecipe",
    "Trees",
]
