PYTHON ?= python3
BIN := .venv/bin
# As pip does for a wheel. Workers write no bytecode, so each would compile the modules that only they import.
COMPILE := $(BIN)/python -m compileall -q sim

.PHONY: reproduce setup test stress lint manual wheel bench

reproduce: .venv/core
	$(BIN)/sim reproduce

setup: .venv/installed

test: setup
	$(BIN)/pytest -q -n auto -m "not manual and not stress"

stress: setup
	$(BIN)/pytest -q -n auto -m stress

manual: setup
	$(BIN)/pytest -q -n auto -m manual

wheel:
	PYTHON=$(PYTHON) .ci/wheel

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: setup
	$(BIN)/python -m tests.benchmarks $(ONLY)

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	$(COMPILE)
	touch $@ .venv/core

# Reproducing the studies needs none of the tools for development.
.venv/core: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	$(COMPILE)
	touch $@
