"""A forest as compact plain arrays, and back. docs/model-format.md describes them."""
