from . import robustness as robustness
from .bragged_means import bragged_mean as bragged_mean
from .bragged_means import hodges_lehmann as hodges_lehmann
from .order_statistics import bagged_median as bagged_median
from .order_statistics import bagged_order_statistic as bagged_order_statistic
from .order_statistics import bagged_quantile as bagged_quantile
