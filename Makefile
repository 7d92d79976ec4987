PYTHON ?= python3
PREFIX ?= $(HOME)/.local
# `make install EXTRAS=[codex]` adds a Codex (466 MB), for a machine that has no `codex`.
EXTRAS ?=

BIN := .venv/bin
PIP := -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
APP := $(PREFIX)/share/agent-hub-app
PACKAGES := daemon watchers api ui systemd
PAGE := ui/dist/index.html
PAGE_SOURCES := package.json tsconfig.json $(filter-out ui/dist ui/__pycache__,$(wildcard ui/*))

.PHONY: run page test lint agents bench docs screenshot install uninstall system-packages

run: page
	$(BIN)/agent-hub serve $(ARGS)

# Installing the package builds the web UI, also where there is no Node.
page: .venv/run-ready
	@if [ ! -f $(PAGE) ] || [ -n "$$(find $(PAGE_SOURCES) -newer $(PAGE))" ]; then \
		echo "Building the web UI"; $(BIN)/python $(PIP) --no-deps --editable .; \
	fi

test: lint
	$(BIN)/python -m tests.rig.binaries
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: system-packages .venv/test-ready build/links
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=build/links $(BIN)/lint-imports --no-logo
	sh scripts/check-ui.sh $(BIN)/python

# `make agents ARGS=pi` runs one agent, and `ARGS=--newest` tries the newest versions.
agents: system-packages .venv/test-ready
	$(BIN)/python -m tests.agents $(ARGS)

# `make bench ARGS="--sessions 200"` is quicker. docs/reference/performance.md has the other benchmarks.
bench: .venv/test-ready
	$(BIN)/python -m tests.bench.peer $(ARGS)

docs: .venv/test-ready
	$(BIN)/python -m tests.manual

screenshot: system-packages .venv/test-ready page
	$(BIN)/python -m tests.ui.demo docs/screenshot.png

install:
	$(PYTHON) -m venv "$(APP)"
	rm -rf build/lib
	"$(APP)/bin/python" $(PIP) ".$(EXTRAS)"
	mkdir -p "$(PREFIX)/bin"
	ln -sf "$(APP)/bin/agent-hub" "$(PREFIX)/bin/agent-hub"
	@echo "Installed $(PREFIX)/bin/agent-hub"
	@command -v agent-hub >/dev/null || echo "Add $(PREFIX)/bin to your PATH to use it."

uninstall:
	rm -rf "$(APP)" "$(PREFIX)/bin/agent-hub"

system-packages:
	@sh scripts/system-packages.sh

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Agent Hub needs Python 3.11 or newer: name one with PYTHON=...")'
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/run-ready: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python $(PIP) --editable .
	touch $@

.venv/test-ready: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python $(PIP) --editable '.[test]'
	touch $@ .venv/run-ready

# mypy and import-linter can't follow pyproject.toml's package-dir mapping, so links spell it out.
build/links:
	mkdir -p $@/agent_hub
	for package in $(PACKAGES); do ln -s ../../../$$package $@/agent_hub/$$package; done
