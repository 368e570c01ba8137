BIN := .venv/bin

# gensim has no wheel for Python 3.14 or 3.15, and its source does not compile there.
# Keep this version in step with .python-version, and with requires-python in pyproject.toml.
IS_SUPPORTED := -c 'import sys; sys.exit(sys.version_info[:2] != (3, 13))'
NEEDS := lexloom needs Python 3.13, because gensim cannot be installed on a later one
PYTHON ?= python3 python3.13

.PHONY: supported-python install demo compiled test test-slow lint lock docs

install: .venv/installed

$(BIN)/python:
	@for python in $(PYTHON); do \
		if $$python $(IS_SUPPORTED) 2>/dev/null; then exec $$python -m venv .venv; fi; \
	done; \
	echo "$(NEEDS). Tried: $(PYTHON). Install one, or give its path as PYTHON=/path/to/python." >&2; exit 1

supported-python: $(BIN)/python
	@$(BIN)/python $(IS_SUPPORTED) || { echo "$(NEEDS). Delete .venv, which has another, and try again." >&2; exit 1; }

# With every extra and development tool.
.venv/installed: pyproject.toml requirements.lock requirements-torch.txt | supported-python
	$(BIN)/python -m pip install --quiet --requirement requirements.lock --requirement requirements-torch.txt
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@

$(BIN)/lexloom: pyproject.toml requirements.lock | supported-python
	$(BIN)/python -m pip install --quiet --constraint requirements.lock --editable .

demo: $(BIN)/lexloom
	$(BIN)/lexloom demo

# These take whole runs, or start servers and clusters.
SLOW := tests/end_to_end tests/runtime/test_prefect.py tests/runtime/test_private_server.py \
	tests/runtime/test_server_faults.py tests/storage/test_s3.py
# Keras has one backend in a process, and TensorFlow's libraries can clash with PyTorch's. So these run by themselves.
TENSORFLOW := tests/model/test_tensorflow.py

# Many tests start a process, which would otherwise compile the source again where bytecode is not written.
compiled: install
	$(BIN)/python -m compileall -q lexloom flows storage tasks

test: compiled
	$(BIN)/pytest $(addprefix --ignore ,$(SLOW) $(TENSORFLOW))

test-slow: compiled
	$(BIN)/pytest $(SLOW)
	KERAS_BACKEND=tensorflow $(BIN)/pytest --numprocesses 0 $(TENSORFLOW)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	$(BIN)/python docs/settings.py > docs/settings.md

# Needs uv. Keeps the present pins where it can; add ARGS=--upgrade to move them.
lock:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.13 --excludes requirements-torch.txt \
		--no-header --no-annotate --quiet --output-file requirements.lock $(ARGS)
