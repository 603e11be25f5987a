PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint bench accuracy lattice many-body precise gpu

demo: $(VENV)/has-package
	$(BIN)/adsdl demo --output demo_output

test: $(VENV)/has-test
	$(BIN)/python -m pytest

lint: $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/has-ana_cont
	$(BIN)/python -m pytest bench

accuracy: $(VENV)/has-ana_cont
	$(BIN)/python -m bench.accuracy

lattice: $(VENV)/has-bench
	$(BIN)/python -m bench.lattice

many-body: $(VENV)/has-ana_cont
	$(BIN)/python -m bench.many_body

precise: $(VENV)/has-bench
	$(BIN)/python -m bench.precise

gpu: $(VENV)/has-gpu-bench
	$(BIN)/python -m pytest bench/gpu

$(VENV)/has-package: setup.cfg
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

# ana_cont does not declare that its build needs Cython.
$(VENV)/has-ana_cont: $(VENV)/has-bench
	$(BIN)/python -m pip install --quiet --no-build-isolation --no-deps ana_cont==1.1.2
	touch $@

.PRECIOUS: $(VENV)/has-%
$(VENV)/has-%: $(VENV)/has-package
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
