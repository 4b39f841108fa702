"""scikit-learn's own tests of its forests, bagging and trees, run on bagwood's classes."""
