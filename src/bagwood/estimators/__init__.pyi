from .bagging import BaggingClassifier as BaggingClassifier
from .bagging import BaggingRegressor as BaggingRegressor
from .forests import ExtraTreesClassifier as ExtraTreesClassifier
from .forests import ExtraTreesRegressor as ExtraTreesRegressor
from .forests import RandomForestClassifier as RandomForestClassifier
from .forests import RandomForestRegressor as RandomForestRegressor
from .single_trees import DecisionTreeClassifier as DecisionTreeClassifier
from .single_trees import DecisionTreeRegressor as DecisionTreeRegressor
