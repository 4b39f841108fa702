PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs bench

demo: .venv/base.installed
	$(BIN)/bagwood demo

test: lint docs
	$(BIN)/pytest -n auto --dist loadfile

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/dev.installed
	$(BIN)/mkdocs build --strict --quiet

# Choose others with, for example: make bench BENCHMARKS="statistics explaining"
BENCHMARKS ?= forests
bench: .venv/bench.installed
	for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name || exit; done

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/base.installed: pyproject.toml .venv/pyvenv.cfg
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/%.installed: pyproject.toml .venv/pyvenv.cfg
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
