PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo test lint format

demo: .venv/ready
	$(BIN)/python examples/pump.py build/pump.csv
	$(BIN)/lmnet fit build/pump.csv --target power --locality 0.3 --max-models 6 --out build/pump.json >/dev/null
	$(BIN)/lmnet show build/pump.json
	$(BIN)/lmnet report build/pump.json build/pump.csv --out build/pump.html

test: .venv/ready
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadgroup

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/mkdocs build --strict --quiet

format: .venv/ready
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
