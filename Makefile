# Every target sets up what it needs in .venv. ARGS goes to the target's command.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: run test lint stress bench constraints

run: .venv/.installed
	$(BIN)/ordinate serve --demo $(ARGS)

test: .venv/.installed-dev
	$(BIN)/pytest --numprocesses auto --dist loadfile $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

stress: .venv/.installed-dev
	$(BIN)/pytest stress --capture=no $(ARGS)

bench: .venv/.installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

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
