"""Kernels that explain trees: importance, SHAP, partial dependence and shared leaves."""
