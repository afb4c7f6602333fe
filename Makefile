export PYTHON ?= python3
BIN = .venv/bin
DEMO = build/demo-venv

.PHONY: demo test lint format

demo: $(DEMO)/ready
	$(DEMO)/bin/python examples/pump.py build/pump.csv
	$(DEMO)/bin/lmnet fit build/pump.csv --target power --locality 0.3 --max-models 6 --out build/pump.json >/dev/null
	$(DEMO)/bin/lmnet show build/pump.json
	$(DEMO)/bin/lmnet report build/pump.json build/pump.csv --out build/pump.html

test: .venv/ready
	scripts/require gcc arm-none-eabi-gcc chromium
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

.venv/ready: PACKAGE = .[dev]
$(DEMO)/ready: PACKAGE = .
.venv/ready $(DEMO)/ready: pyproject.toml
	scripts/require venv
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --editable "$(PACKAGE)"
	touch $@
