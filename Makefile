# Every target sets up what it needs in .venv. ARGS goes to the target's command.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
WITH_SEAWEEDFS := PATH="$$PATH:$(CURDIR)/.venv-seaweedfs/bin"

.PHONY: run test test-cluster lint stress bench bench-cluster constraints

run: .venv/.installed
	$(BIN)/ordinate serve --demo $(ARGS)

test: .venv/.installed-dev
	$(BIN)/pytest --numprocesses auto --dist loadfile $(ARGS)

# Starts PostgreSQL, SeaweedFS and Dask on loopback; see docs/cluster.md.
test-cluster: .venv/.installed-cluster
	$(WITH_SEAWEEDFS) $(BIN)/pytest tests/cluster $(ARGS)

lint: .venv/.installed-cluster
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

stress: .venv/.installed-dev
	$(BIN)/pytest stress --capture=no $(ARGS)

bench: .venv/.installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

bench-cluster: .venv/.installed-cluster
	$(WITH_SEAWEEDFS) $(BIN)/python -m benchmarks.scaling $(ARGS)

# One set of pins for every platform and Python. Pins stay as they are unless ARGS=--upgrade.
constraints: | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --quiet --all-extras --universal --python-version 3.11 \
		--fork-strategy fewest --no-annotate --no-header --output-file constraints.txt $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Ordinate into .venv"
	$(INSTALL) --editable .
	@touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Ordinate and its development tools into .venv"
	$(INSTALL) --editable '.[dev]'
	@touch $@ .venv/.installed

.venv/.installed-cluster: .venv/.installed-dev
	@echo "Installing the libraries for PostgreSQL, S3 and Dask into .venv"
	$(INSTALL) --editable '.[cluster]'
	@touch $@
