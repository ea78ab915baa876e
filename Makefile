PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Most modules are never imported, and compiling them all would add 200 MB. An import compiles the rest.
INSTALL := $(BIN)/python -m pip install -c constraints.txt --no-compile

# On Linux, the usual torch brings several GB of CUDA. `make run CUDA=yes` takes it without a GPU in sight.
CUDA ?= $(if $(shell command -v nvidia-smi 2>/dev/null),yes,no)
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
CPU_TORCH := $(shell grep '^torch==' constraints.txt)+cpu

.PHONY: run test quick lint

run: $(VENV)/installed
	$(BIN)/glossogeny iterated --generations 9

# `make test` runs every test. `make quick` runs those of analysis, learners and scenarios that are not marked slow,
# and any other that is marked quick. Tests start many processes, which compileall spares from compiling our source.
test quick: $(VENV)/installed-dev
	$(BIN)/python -m compileall -q analysis experiment learners scenarios
	$(BIN)/python -m pytest -n 2 $(if $(filter quick,$@),-m quick)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	@$(BIN)/python -c 'import sys; sys.exit(sys.version_info >= (3, 13))' || command -v cc >/dev/null || \
	  { echo "From Python 3.13, SuperSuit needs a C compiler. Install one, or remove $(VENV) and give PYTHON=python3.12."; exit 1; }
ifeq ($(shell uname -s) $(CUDA),Linux no)
	@$(BIN)/python -m pip show -q torch 2>/dev/null || \
	  $(INSTALL) --no-deps $(CPU_TORCH) 2>/dev/null || \
	  $(INSTALL) --no-deps --retries 1 --timeout 15 --index-url $(TORCH_INDEX) $(CPU_TORCH) || \
	  echo "The CPU build of torch cannot be fetched, so the usual one follows."
endif
	$(INSTALL) -e .
	PYTHONDONTWRITEBYTECODE= $(BIN)/python -c 'import experiment.iterated.method'
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(INSTALL) -e ".[dev]"
	-$(BIN)/python -m compileall -qq -j 0 $(VENV)/lib
	touch $@
