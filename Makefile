PYTHON ?= $(shell command -v python3.12 >/dev/null && python3.12 -V >/dev/null 2>&1 && echo python3.12 || echo python3)
BIN := .venv/bin

.PHONY: install constraints installs demo test bounds drills lint

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python \
		--constraint constraints.txt --editable '.[dev]'
	touch $@

# It keeps each pin that the ranges allow. To move one: make constraints UPGRADE='--upgrade-package rich'
constraints:
	$(BIN)/uv pip compile --quiet pyproject.toml --extra dev --python-version 3.11 --python-platform linux \
		--no-header --no-annotate --output-file constraints.txt $(UPGRADE)

installs: install
	PATH="$(CURDIR)/$(BIN):$$PATH" tests/installs.sh

demo: install
	$(BIN)/nearcast demo

test: install
	$(BIN)/pytest -m 'not drill' --numprocesses 2 --dist loadfile --no-loadscope-reorder

bounds: install
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest tests/jobs/test_oracle.py

drills: install
	$(BIN)/pytest tests/stack/test_drills.py tests/stack/test_handover.py tests/stack/test_distributed.py \
		tests/stack/test_dashboard_drills.py tests/stack/test_paper_job.py tests/operators/fusion/test_new_source.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
