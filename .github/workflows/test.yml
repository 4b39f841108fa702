name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.15"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      # An oracle that is not in the dev extra: it pins scikit-learn, and needs a compiler from 3.13.
      - if: matrix.python == '3.11'
        run: make .venv/dev.installed && .venv/bin/pip install --quiet scikit-survival
      - run: make test
