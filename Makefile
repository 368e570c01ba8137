PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint lock docs

install: .venv/installed

$(BIN)/python:
	$(PYTHON) -m venv .venv

# With every extra and development tool.
.venv/installed: pyproject.toml requirements.lock | $(BIN)/python
	$(BIN)/python -m pip install --quiet --requirement requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@

$(BIN)/lexloom: pyproject.toml requirements.lock | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint requirements.lock --editable .

demo: $(BIN)/lexloom
	$(BIN)/lexloom demo

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	$(BIN)/python docs/settings.py > docs/settings.md

# Needs uv. Keeps the present pins where it can; add ARGS=--upgrade to move them.
lock:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.lock $(ARGS)
