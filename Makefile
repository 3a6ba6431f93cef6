# Each target installs what it needs. PYTHON=python3.12 picks the interpreter for a new .venv,
# and ARGS goes to the demo, the benchmarks or pytest: make test ARGS='-k ledger'.
BIN := .venv/bin
RUNTIME := .venv/.runtime-installed
DEV := .venv/.dev-installed
TOOLS := tests/tools/node_modules/.installed
SDISTS := tests/tools/sdists/.downloaded
PEERS := benchmarks/peers/.venv/.installed
PYTEST := $(BIN)/pytest --quiet --dist=worksteal --numprocesses=auto --maxprocesses=8

.PHONY: demo test test-both-databases test-agents test-projects simulate bench lint format
.PHONY: test-kubernetes test-mutants storm burst demo-system test-system bench-system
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

test-mutants: $(DEV)
	$(PYTEST) tests/simulation/every_check.py $(ARGS)

bench: bench-system $(DEV) $(PEERS)
	$(BIN)/python -m benchmarks $(ARGS)

test-kubernetes: $(DEV)
	$(BIN)/pytest --quiet tests/fleet/kubernetes/api_server.py $(ARGS)

storm: test-system $(RUNTIME)
	$(BIN)/python -m lab.fleet storm $(ARGS)

burst: $(RUNTIME)
	$(BIN)/python -m lab.fleet burst $(ARGS)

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

bench-system:
	scripts/require python git bubblewrap postgresql npm wrk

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

$(PEERS): benchmarks/peers/requirements.txt benchmarks/peers/package.json | $(DEV)
	echo "Installing the peers into benchmarks/peers" >&2
	scripts/quietly $(BIN)/python -m venv --clear $(@D)
	scripts/quietly $(@D)/bin/pip install --disable-pip-version-check --requirement $<
	scripts/quietly npm install --prefix benchmarks/peers --no-package-lock --ignore-scripts \
		--no-audit --no-fund
	touch $@
