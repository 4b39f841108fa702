"""What an ensemble is made of: bagwood's own trees, or copies of any outside learner.

Each kind has a recipe, which says how members are fitted, and a class for the fitted members.
Those of outside learners are left in ``learners``, because that module imports scikit-learn.
"""

from .base import MemberRecipe, Members, Plan
from .single_tree import SingleTreeRecipe
from .survival_trees import SurvivalRecipe, SurvivalTrees
from .trees import TreeRecipe, Trees

__all__ = [
    "MemberRecipe",
    "Members",
    "Plan",
    "SingleTreeRecipe",
    "SurvivalRecipe",
    "SurvivalTrees",
    "TreeRecipe",
    "Trees",
]
