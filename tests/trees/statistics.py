from bagwood.trees import node_statistics


def statistics_of(forest):
    """Every array of the nodes' statistics, with those that wait to be read."""
    names = "depth", "rows", "weight", "value", "observed", "impurity", "gain"
    statistics = node_statistics(forest)
    return [getattr(statistics, name) for name in names]
