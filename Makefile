PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: demo test benchmark

demo: .venv/.core
	$(BIN)/assay report examples/data/diagnosis.csv --require 'recall>=0.9'
	$(BIN)/assay knn fit examples/data/penguins.csv --target species

test: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n auto

benchmark: .venv/.benchmark
	$(BIN)/python -m benchmarks.speed

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install -q -e .
	@touch $@

.venv/.test .venv/.benchmark: .venv/.%: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install -q -e '.[$*]'
	@touch $@
