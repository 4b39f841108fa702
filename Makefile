PYTHON ?= python3
BIN := .venv/bin
KERNEL_TESTS := tests/compiled/test_lanes.py tests/bagging tests/trees tests/stats tests/estimators/test_hard_inputs.py \
	$(addprefix tests/inspection/test_,importance.py proximity.py shap.py)
# AVX2 where this processor can run it, and otherwise its family's plainest instructions.
KERNEL_CPU = $(shell $(BIN)/python -c "from llvmlite.binding import get_host_cpu_features as has; \
	print('x86-64-v3' if has().get('avx2') else 'generic')")

.PHONY: demo test lint docs bench conformance

demo: .venv/base.installed
	$(BIN)/bagwood demo

test: lint docs
	$(BIN)/pytest -n auto --dist loadfile
	# The kernels once more: with bounds checking, and on the paths for processors without AVX-512.
	NUMBA_BOUNDSCHECK=1 NUMBA_CPU_NAME=$(KERNEL_CPU) NUMBA_CPU_FEATURES= $(BIN)/pytest -n auto --dist loadfile $(KERNEL_TESTS)

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/dev.installed
	$(BIN)/mkdocs build --strict

# Choose others with, for example: make bench BENCHMARKS="statistics explaining"
BENCHMARKS ?= forests
bench: .venv/bench.installed
	for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name || exit; done

conformance: .venv/dev.installed
	$(BIN)/python -m benchmarks.conformance

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/base.installed: pyproject.toml .venv/pyvenv.cfg
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/%.installed: pyproject.toml .venv/pyvenv.cfg
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
