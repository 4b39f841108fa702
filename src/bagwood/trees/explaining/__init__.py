"""Kernels that explain trees: permutation importance, SHAP, and rows that share leaves."""
