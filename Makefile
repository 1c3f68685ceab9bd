PYTHON ?= python3
BIN := .venv/bin
TAU_BENCH ?= ../shared/reference/tau-bench
REPLIES ?= ../shared/reference/replies-by-kind

.PHONY: demo test test-long test-real compiled lint generate train snapshots bench

demo: .venv/installed
	@$(BIN)/python examples/demo.py

test: compiled
	$(BIN)/pytest --numprocesses auto --dist worksteal -m "not long and not real" $(ARGS)

test-long: compiled
	$(BIN)/pytest --numprocesses auto --dist worksteal -m long $(ARGS)

# A file's tests share a browser, an image or a server.
test-real: compiled .venv/installed-browser
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m real $(ARGS)

# Tests start thousands of processes, and none should compile the package again.
compiled: .venv/installed-dev
	@$(BIN)/python -m compileall -q sturdy_action

lint: .venv/installed-dev node_modules/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

generate: .venv/installed
	$(BIN)/python tools/generate.py

train: .venv/installed-dev
	$(BIN)/python training/train.py

snapshots: .venv/installed-dev
	STURDY_WRITE_SNAPSHOTS=1 $(BIN)/pytest -k test_snapshots

# In an install like a user's: the development tools would add imports of their own to every start.
bench:
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install --quiet --requirement requirements.txt .
	.venv-bench/bin/python benchmarks/speed.py
	.venv-bench/bin/python benchmarks/agents.py
	.venv-bench/bin/python benchmarks/rate_limit.py
	.venv-bench/bin/python benchmarks/relay.py
	.venv-bench/bin/python benchmarks/growth.py
	.venv-bench/bin/python benchmarks/noise.py
	.venv-bench/bin/python benchmarks/cost_noise.py
	.venv-bench/bin/python benchmarks/whole_runs.py
	.venv-bench/bin/pip install --quiet --requirement tests/real/browser.txt
	.venv-bench/bin/python benchmarks/html_report.py
	.venv-bench/bin/pip install --quiet --requirement requirements-meaning.txt
	.venv-bench/bin/python benchmarks/meaning_speed.py
	.venv-bench/bin/python benchmarks/meaning.py $(wildcard $(REPLIES))
	@if [ -d "$(TAU_BENCH)" ]; then .venv-bench/bin/python benchmarks/tau_bench.py "$(TAU_BENCH)" && \
	.venv-bench/bin/python benchmarks/imported_cases.py "$(TAU_BENCH)"; \
	else echo "Skipped the benchmarks on τ-bench: set TAU_BENCH to its data (see docs/measurements/accuracy.md)."; fi

.venv/installed: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.txt --editable .
	@touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@

node_modules/installed: package.json
	npm install --silent --no-audit --no-fund --no-package-lock
	@touch $@

.venv/installed-browser: .venv/installed-dev tests/real/browser.txt
	$(BIN)/pip install --quiet --requirement tests/real/browser.txt
	@touch $@
