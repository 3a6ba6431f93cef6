# Each target installs what it needs. PYTHON=python3.12 picks the interpreter for a new .venv,
# and ARGS goes to the demo or to pytest: make test ARGS='-k ledger'.
BIN := .venv/bin
RUNTIME := .venv/.runtime-installed
DEV := .venv/.dev-installed
TOOLS := tests/tools/node_modules/.installed
SDISTS := tests/tools/sdists/.downloaded
PYTEST := $(BIN)/pytest --quiet --dist=worksteal --numprocesses=auto --maxprocesses=8

.PHONY: demo test test-both-databases test-agents test-projects simulate lint format demo-system test-system
.NOTPARALLEL:
.SILENT:

demo: demo-system $(RUNTIME)
	$(BIN)/jobcard demo $(ARGS)

test: test-system $(TOOLS) $(SDISTS) lint
	$(PYTEST) $(ARGS)

test-both-databases: test-system $(TOOLS) $(SDISTS) lint
	$(PYTEST) --both-databases $(ARGS)

test-agents: test-system $(TOOLS) $(DEV)
	scripts/install-agents
	$(BIN)/pytest --quiet tests/agents $(ARGS)

test-projects: test-system $(DEV)
	scripts/install-test-projects
	$(BIN)/pytest --quiet tests/projects $(ARGS)

simulate: $(RUNTIME)
	$(BIN)/python -m lab.simulation --seeds 2000 --jobs $$(nproc) $(ARGS)

lint: $(DEV)
	scripts/quietly $(BIN)/ruff check
	scripts/quietly $(BIN)/ruff format --check
	scripts/quietly $(BIN)/mypy
	scripts/quietly $(BIN)/lint-imports

format: $(DEV)
	$(BIN)/ruff check --quiet --fix-only
	$(BIN)/ruff format --quiet

demo-system:
	scripts/require python git bubblewrap

test-system:
	scripts/require python git bubblewrap postgresql npm sandbox-python chromium

$(RUNTIME): pyproject.toml constraints.txt
	scripts/install-python .
	touch $@

$(DEV): pyproject.toml constraints.txt
	scripts/install-python '.[dev]'
	touch $@ $(RUNTIME)

$(TOOLS): tests/tools/package.json
	scripts/install-test-tools
	touch $@

$(SDISTS): tests/tools/sdists.txt | $(DEV)
	rm -rf $(@D)
	grep -v '^#' $< | xargs -I{} scripts/quietly $(BIN)/pip download --no-deps --no-binary idna --dest $(@D) {}
	touch $@
