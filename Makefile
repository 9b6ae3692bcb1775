ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := .venv/Scripts
export PYTHONUTF8 := 1
else
PYTHON ?= python3
BIN := .venv/bin
endif

.PHONY: demo test test-gpu lint docs stubs saved-models

demo: .venv/installed
	$(BIN)/tsext demo

# Without cached bytecode, every process that a test starts would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

# One thread for each worker: tests are small, and more threads only contend.
test: .venv/installed
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto tests plugins/example

# Every network on this machine's accelerator. With DEVICE=cpu, the CPU stands in for one.
DEVICE ?= accelerator
test-gpu: .venv/installed
	TSEXT_TEST_DEVICE=$(DEVICE) $(BIN)/pytest tests/nn/test_accelerator.py
	$(BIN)/python benchmarks/device_speed.py $(DEVICE)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy docs/hooks.py docs/reference.py
	$(BIN)/lint-imports --no-logo

docs: .venv/installed
	$(BIN)/mkdocs build --strict

stubs: .venv/installed
	$(BIN)/python -m tsext.testing.stubs

.venv/installed: pyproject.toml constraints.txt plugins/example/pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]" \
		--editable plugins/example
	touch $@

saved-models: .venv/installed
	PYTHONPATH=tests/support $(BIN)/python tests/test_saved_models.py
