PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-real lint generate snapshots bench

demo: .venv/installed
	@$(BIN)/python examples/demo.py

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses auto --dist worksteal $(ARGS)

test-real: .venv/installed-dev
	$(BIN)/pytest -m real $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

generate: .venv/installed
	$(BIN)/python tools/generate.py

snapshots: .venv/installed-dev
	STURDY_WRITE_SNAPSHOTS=1 $(BIN)/pytest -k test_snapshots

bench: .venv/installed
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/agents.py
	$(BIN)/python benchmarks/noise.py

.venv/installed: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.txt --editable .
	@touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@
