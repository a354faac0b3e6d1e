PYTHON ?= $(shell command -v python3.11 || echo python3)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt
# pip compiled nothing, so Python must keep its bytecode, or each command that a test starts would
# compile every library again. Many container images set PYTHONDONTWRITEBYTECODE.
BYTECODE := PYTHONDONTWRITEBYTECODE= PYTHONPYCACHEPREFIX="$(CURDIR)/build/bytecode"
# Two workers fill two cores, so more BLAS threads would only wait.
PYTEST := $(BYTECODE) OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

.PHONY: audit test slow quick lint wheel-check oldest newest benchmark coverage docs

audit: .venv/.core
	$(BIN)/studylock audit jev-har-replication

test: .venv/.dev
	$(PYTEST) -m "not slow"

slow: .venv/.dev
	$(PYTEST) -m slow

QUICK := amendments analyses claims contracts gates golden history logs metrics every_metric readers specs warehouse
quick: .venv/.tools
	$(PYTEST) $(foreach name,$(QUICK),$(shell find tests -name test_$(name).py))

# Type checkers cannot follow the folder mapping in pyproject.toml, so they get a tree of links.
lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/typed/studylock && mkdir -p build/typed/studylock
	cd build/typed/studylock && ln -s ../../../app/*.py ../../../app/py.typed \
		$(addprefix ../../../,specs warehouse pipeline checks reports) .
	cd build/typed && ../../$(BIN)/mypy --config-file ../../pyproject.toml -p studylock
	cd build/typed && ../../$(BIN)/lint-imports ../../pyproject.toml --no-cache --no-logo

wheel-check: .venv/.dev
	bash .ci/wheel-check

# All tests, beside the oldest libraries that pyproject.toml admits, or beside the newest.
oldest newest:
	$(PYTHON) -m venv --clear build/$@
	{ [ $@ = newest ] && grep '^torch==' constraints.txt || .ci/oldest; } >build/$@/constraints.txt
	build/$@/bin/pip install --quiet --no-compile -c build/$@/constraints.txt -e ".[test,cnn,local,dask]"
	$(subst $(BIN),build/$@/bin,$(PYTEST)) -m "not slow"

benchmark: .venv/.core
	$(INSTALL) --editable ".[text,ranking]" errorbars evalsuite-python seqeval
	$(BIN)/python benchmarks/speed.py

coverage: .venv/.core
	$(BIN)/python benchmarks/interval_coverage.py
	$(BIN)/python benchmarks/ranking_coverage.py
	$(BIN)/python benchmarks/task_coverage.py
	$(BIN)/python benchmarks/permutation_level.py
	$(BIN)/python benchmarks/run_variation.py

docs: .venv/.core
	$(BIN)/python docs/write_tables.py
	$(BIN)/python docs/write_schemas.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

.venv/.tools: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable ".[dev]"
	touch $@ .venv/.core

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable ".[dev,cnn,local,dask]"
	touch $@ .venv/.tools .venv/.core
