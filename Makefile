# Every target sets up what it needs in .venv, at the versions in constraints.txt.
PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
C_SOURCES = $(shell git ls-files '*.c' '*.h')
export PIP_CONSTRAINT := constraints.txt

.PHONY: demo demo-model test lint firmware bench-setup lock

demo: .venv/has-virtual
	$(BIN)/sideband demo

demo-model: .venv/has-virtual
	rm -rf build/demo
	$(BIN)/sideband demo --out build/demo
	mkdir -p models/demo
	cp build/demo/model/model.json build/demo/model/graph.* models/demo/

test: .venv/has-dev
	$(BIN)/python -m pytest -n auto --maxprocesses 4

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(C_SOURCES)

firmware: .venv/has-virtual
	$(BIN)/pio run

# Adds the peers that the benchmarks in tools/ measure against.
bench-setup: .venv/has-bench

# Pins whatever .venv holds now.
lock:
	$(BIN)/pip list --format freeze --exclude sideband --exclude pip > constraints.txt

EXTRAS_virtual := virtual
EXTRAS_dev := virtual,study,cluster,dev
EXTRAS_bench := virtual,study,cluster,dev,bench

.venv/has-%: pyproject.toml constraints.txt
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[$(EXTRAS_$*)]"
	touch $@ .venv/has-virtual
