PYTHON ?= python3.11
BIN := .venv/bin
INSTALLED := .venv/.installed
PEERS := .venv-peers

.PHONY: demo test test-cluster bench install

demo: $(INSTALLED)
	@$(BIN)/kilohertz train postmerger/quick
	@echo "Those commands need the environment:  source .venv/bin/activate"

test: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

# In a network of their own, from which the test hosts can reach nothing else.
test-cluster: $(INSTALLED)
	unshare --map-root-user --net sh -c 'ip link set lo up && $(BIN)/pytest -m slow $(ARGS)'

bench: $(INSTALLED) $(PEERS)/.installed
	$(BIN)/python benchmarks/run.py $(PEERS)/bin/python $(ARGS)

install: $(INSTALLED)

$(PEERS)/.installed: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet --requirement $<
	touch $@

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev,onnx,tensorflow]'
	touch $@
