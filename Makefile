# Each target sets up .venv first if it is missing.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint bench tutorials

run: .venv/has-crawler
	$(BIN)/python -m tornado_crawl --workers 100 $(ARGS)

test: .venv/has-test
	$(BIN)/python -m pytest $(ARGS)

lint: .venv/has-test .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/has-test
	$(BIN)/python -m benchmarks $(ARGS)

tutorials: .venv/has-tutorials
	$(BIN)/jupyter trust tutorials/*.ipynb
	$(BIN)/jupyter lab tutorials $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-crawler: setup.cfg | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/has-%: setup.cfg | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
