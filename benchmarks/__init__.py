"""Benchmarks: run one with ``python -m benchmarks.NAME``; each prints Markdown."""
