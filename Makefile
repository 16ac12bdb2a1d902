PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test lint gpu-check

demo: $(VENV)/runs
	$(BIN)/aeromon demo

test: $(VENV)/tests
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile $(ARGS)

# mypy finds a package by its folder's name, so it is shown the checkout under the name `aeromon`.
lint: $(VENV)/tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	links=$$(mktemp -d) && trap 'rm -r $$links' EXIT && ln -s "$(CURDIR)" $$links/aeromon && cd $$links && \
	"$(CURDIR)/$(BIN)/mypy" --config-file aeromon/pyproject.toml --cache-dir "$(CURDIR)/.mypy_cache" \
		$(addprefix -p aeromon.,kernels stream edge offline bench)

# Installs nothing: it uses the environment that has this machine's GPU extras (docs/gpu.md).
gpu-check:
	$(or $(wildcard $(BIN)/python),$(PYTHON)) -m aeromon.bench.gpu_check $(or $(OUT),gpu-results)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/runs: pyproject.toml | $(BIN)/python
	@echo "Installing aeromon into $(VENV)"
	@$(INSTALL) --editable .
	@touch $@

$(VENV)/tests: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing aeromon and all that its tests need into $(VENV)"
	@$(INSTALL) --constraint constraints.txt --editable ".[ardupilot,train,cluster,bench,compare,dev]"
	@touch $@ $(VENV)/runs
