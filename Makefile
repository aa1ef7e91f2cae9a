PYTHON ?= python3
SCRIPTS := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
BIN := .venv/$(SCRIPTS)
LOWEST := .venv-lowest
# The quick subset: both main jobs, and the tests that lean hardest on each library.
QUICK ?= $(shell grep -v '^\#' tests/quick.txt)

.PHONY: demo test lint suite test-lowest benchmark

demo: .venv/.core
	$(BIN)/assay report examples/data/diagnosis.csv --require "recall>=0.9"
	$(BIN)/assay knn fit examples/data/penguins.csv --target species

test: lint suite

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# A file's tests stay on one worker, so that its browser, office suite or cluster starts once.
suite: .venv/.test
	$(BIN)/pytest -q -n auto --dist loadfile

test-lowest: $(LOWEST)/.installed
	$(LOWEST)/$(SCRIPTS)/assay report examples/data/diagnosis.csv --require "recall>=0.85"
	$(LOWEST)/$(SCRIPTS)/assay knn fit examples/data/penguins.csv --target species
	$(LOWEST)/$(SCRIPTS)/pytest -q -p no:cacheprovider $(QUICK)

benchmark: .venv/.benchmark
	$(BIN)/python -m benchmarks.speed

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install -q -e .
	@touch $@

.venv/.uv: | .venv/pyvenv.cfg
	$(BIN)/python -m pip install -q uv
	@touch $@

.venv/.test .venv/.benchmark: .venv/.%: pyproject.toml | .venv/.uv
	$(BIN)/uv pip install -q --python .venv -e ".[$*]"
	@touch $@

# The oldest release that pyproject.toml allows, and that has a wheel, of each package it names.
$(LOWEST)/.installed: pyproject.toml | .venv/.uv
	$(BIN)/uv venv -q --clear --python .venv $(LOWEST)
	$(BIN)/uv pip install -q --python $(LOWEST) --resolution lowest-direct --only-binary :all: \
		-r pyproject.toml --extra test
	$(BIN)/uv pip install -q --python $(LOWEST) --no-deps -e .
	@touch $@
