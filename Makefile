# Needs make and Python 3.12 or later. Everything else is installed into $(VENV).
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
PINS := requirements-dev.txt

CANDIDATES := python3 python3.12 python3.13 python3.14 python3.15 \
	$(wildcard $(or $(PYENV_ROOT),$(HOME)/.pyenv)/versions/3.*/bin/python3)
FITS := import sys, ensurepip; sys.exit(sys.version_info < (3, 12))
PYTHON ?= $(shell for p in $(CANDIDATES); do $$p -c '$(FITS)' 2>/dev/null && echo $$p && break; done)

.PHONY: demo model test test-all lint bench pins

demo: $(VENV)/.core
	@$(BIN)/judgefetch demo

# Tests may not use the network, so the checker's default model is downloaded before them.
model: $(VENV)/.dev
	$(BIN)/python -c "from judgefetch._citations.checkers.local import load; print(load().name)"

test: $(VENV)/.dev
	$(BIN)/pytest -n auto -m 'not slow'

# A file's tests share their servers, so each file stays in one process.
test-all: model
	$(BIN)/pytest -n auto --dist loadfile

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports --no-cache

# The peers get a venv of their own. PAGES is an optional folder of saved HTML pages.
bench:
	@$(MAKE) --no-print-directory VENV=.venv-bench .venv-bench/.peers
	.venv-bench/bin/python benchmarks/speed --pages "$(PAGES)"
	.venv-bench/bin/python benchmarks/speed/whole_run.py --pages "$(PAGES)"

# Needs uv.
pins:
	uv pip compile --quiet --universal --python-version 3.12 --all-extras --group dev \
		--no-header --no-annotate pyproject.toml -o $(PINS)

$(BIN)/python:
	@test -n "$(PYTHON)" || { echo "Install Python 3.12 or later, with its venv module" \
		"(Debian, Ubuntu: apt install python3-venv), or run: make PYTHON=/path/to/python" >&2; exit 2; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml $(PINS) | $(BIN)/python
	$(PIP) -c $(PINS) -e .
	@touch $@

$(VENV)/.dev: $(VENV)/.core
	$(PIP) --no-deps -r $(PINS)
	@touch $@

$(VENV)/.peers: $(VENV)/.core benchmarks/speed/requirements.txt
	$(PIP) -c $(PINS) -e '.[proxy]' -r benchmarks/speed/requirements.txt
	@touch $@
