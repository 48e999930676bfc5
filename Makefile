# Each target installs what it needs into .venv, from the locks in requirements/.
# `make demo PYTHON=python3.12` picks the interpreter; `make test ARGS='-k lineage'` passes options on.

BIN := .venv/bin
NORTHSTAR := $(BIN)/northstar -C .
PYTEST := $(BIN)/python -m pytest -q -n 2 --dist worksteal -p northstar_pipeline_tests.support.no_skips

.PHONY: demo ui test test-slow test-servers test-all lint bench docs lock
.NOTPARALLEL:

demo: .venv/installed-run
	$(NORTHSTAR) run --apply
	$(NORTHSTAR) query "SELECT * FROM results.monthly_growth"

ui: .venv/installed-run
	test -d .northstar || $(NORTHSTAR) run --apply
	$(NORTHSTAR) ui --workspace-file workspace.yaml $(ARGS)

test: .venv/installed-test
	$(PYTEST) -m 'not servers and not slow' $(ARGS)

test-slow: .venv/installed-test
	$(PYTEST) -m 'not servers and slow' $(ARGS)

test-servers: .venv/installed-all
	PATH="$(CURDIR)/$(BIN):$$PATH" scripts/install-servers
	$(PYTEST) -m servers $(ARGS)

test-all: test test-slow test-servers

lint: .venv/installed-all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-test
	$(BIN)/python -m benchmarks $(ARGS)

docs: .venv/installed-test
	$(BIN)/python -m northstar_pipeline_tests.docs

lock:
	scripts/lock $(ARGS)

.venv/installed-%: requirements/%.txt pyproject.toml
	@PYTHON="$(PYTHON)" scripts/install-environment $<
	@touch $@
