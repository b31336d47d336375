PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench lock redis-server

demo: .venv/.runtime
	$(BIN)/passdown migrate examples/session.json --budget 1500

test: .venv/.dev redis-server
	$(BIN)/pytest -n 2

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# SESSIONS=folder measures on your own sessions; without it they are generated.
bench: .venv/.dev redis-server
	$(BIN)/python -m benchmarks $(if $(SESSIONS),--sessions $(SESSIONS))

# The runtime pins are a subset of the development ones, so that both are tested together.
LOCK := $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-header --no-annotate
lock: .venv/.dev
	$(LOCK) -o requirements/dev.txt --all-extras --group dev
	$(LOCK) -o requirements/runtime.txt --constraints requirements/dev.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Passdown needs Python 3.11 or newer: set PYTHON=...")'
	$(PYTHON) -m venv .venv

.venv/.%: requirements/%.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --requirement $<
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps --editable .
	@touch $@

redis-server:
	@command -v redis-server >/dev/null || { \
		if [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null; then \
			apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq redis-server; \
		else \
			echo "The tests start their own redis-server. Install it first:" \
				"'sudo apt-get install redis-server' or 'brew install redis'." >&2; exit 1; \
		fi; }
