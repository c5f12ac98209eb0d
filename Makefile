# Each target sets up .venv first if it is missing.
PYTHON ?= python3
JOBS ?= 6
BIN := .venv/bin

.PHONY: run test test-long test-bed simulate oracle lint bench tutorials

run: .venv/has-crawler
	$(BIN)/python -m tornado_crawl --workers 100 $(ARGS)

# Tests mostly wait, so there are more workers than cores. Many start Python, which is quicker
# with the bytecode ready, so it is kept even where the environment says not to.
test: .venv/has-test
	$(BIN)/python -m compileall -q tornado_crawl greenlet_sched
	PYTHONDONTWRITEBYTECODE= $(BIN)/python -m pytest -n $(JOBS) -m "not long" $(ARGS)

test-long: .venv/has-test
	$(BIN)/python -m pytest -n 4 -m long $(ARGS)

# Eleven real programs, each crawled as a member and as its administrator. `make test-long` has it.
test-bed: .venv/has-test
	$(BIN)/python -m pytest -n 2 -m long tests/real/test_read_only.py tests/real/test_bed.py $(ARGS)

# 50,000 seeds of the simulation, and 500 more on Redis: about 40 minutes on two cores.
# `make test` has a sample.
simulate: .venv/has-test
	$(BIN)/python -m tests.simulation $(ARGS)
	$(BIN)/python -m tests.simulation --redis --count 500

# Every generated page, in plain Chromium and through the crawler: about 25 minutes on two cores.
# `make test` has a sample.
oracle: .venv/has-test
	$(BIN)/python -m pytest -n 3 tests/render/oracle --whole-matrix $(ARGS)

lint: .venv/has-test .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/has-test
	$(BIN)/python -m benchmarks $(ARGS)

tutorials: .venv/has-tutorials
	$(BIN)/jupyter trust tutorials/with_outputs/*.ipynb
	$(BIN)/jupyter lab --notebook-dir=. tutorials/00_start_here.ipynb $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-crawler: setup.cfg | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/has-%: setup.cfg | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
