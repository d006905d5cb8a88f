.DEFAULT_GOAL := help
PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
PINS := -r requirements.txt -e .

.PHONY: help install run up down test servers lint format protos lock check-pins check-install check-partition vocabulary wheel bench parity

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-16s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

$(BIN)/uv:
	@$(PYTHON) deploy/platforms.py
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check uv

# onnxruntime-gpu has the same files as onnxruntime, which must not be installed over it.
$(INSTALLED): requirements.txt pyproject.toml | $(BIN)/uv
	@$(BIN)/uv pip freeze --quiet --python .venv | sed -n 's/^onnxruntime-gpu[= ].*/onnxruntime/p' > .venv/excluded.txt
	$(BIN)/uv pip install --quiet --python .venv --compile-bytecode --excludes .venv/excluded.txt $(PINS)
	@$(BIN)/python -m compileall -q protos common services client
	@touch $@

install: $(INSTALLED) ## Install the pinned dependencies and .venv/bin/vidence

# The two values travel in the environment, so that the shell never reads them as code.
run: export DEMO_VIDEOS = $(value VIDEOS)
run: export DEMO_QUERY = $(value QUERY)
run: $(INSTALLED) ## Index and search sample clips, or VIDEOS=folder QUERY="words"
	@$(BIN)/python deploy/demo.py

up: $(INSTALLED) ## Start NATS, Redis and every service on loopback [SHARDS=1 REPLICAS=1]
	@deploy/install-servers nats-server redis-server
	@$(BIN)/python -m deploy.local_cluster up --shards $(or $(SHARDS),1) --replicas $(or $(REPLICAS),1)

down: $(INSTALLED) ## Stop what `make up` started
	@$(BIN)/python -m deploy.local_cluster down

test: lint servers ## Run every check and test
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=2 --dist=loadfile

servers: ## Install the servers that the tests start, where they are missing
	deploy/install-servers nats-server redis-server postgres weed grpcurl mediamtx chromium firefox geckodriver strace espeak-ng

lint: $(INSTALLED) ## Check style, types, import rules and the protos
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/buf lint protos
	$(BIN)/buf format --diff --exit-code protos
	protos/generate --check

format: $(INSTALLED) ## Fix what the formatters can
	$(BIN)/ruff check --fix-only --quiet
	$(BIN)/ruff format
	$(BIN)/buf format --write protos

protos: $(INSTALLED) ## Generate Python from the protos
	protos/generate

lock: | $(BIN)/uv ## Pin the dependencies of pyproject.toml in requirements.txt
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --group dev --output-file requirements.txt

check-pins: $(INSTALLED) ## Resolve the pins, as wheels only, for each supported platform and Python
	$(BIN)/python -m deploy.check_pins

check-install: $(INSTALLED) ## Install a wheel and the last commit elsewhere, and index and search with each
	@deploy/install-servers espeak-ng
	$(BIN)/python -m deploy.check_install

check-partition: $(INSTALLED) ## As root on Linux, cut a host off a cluster of three network namespaces
	OMP_NUM_THREADS=1 deploy/check-partition

vocabulary: $(INSTALLED) ## Embed the concept vocabulary again, after editing it
	$(BIN)/python -m vidence.detector.concepts

wheel: | $(BIN)/uv ## Build the wheel into dist/
	$(BIN)/uv build --wheel

.venv/baseline-installed: bench/requirements.txt $(INSTALLED)
	$(BIN)/pip install --quiet --disable-pip-version-check -r bench/requirements.txt
	@touch $@

bench: .venv/baseline-installed ## Compare with the baseline: DATA=folder [ARGS="--every 10"]
	$(BIN)/python -m bench.compare "$(DATA)" $(ARGS)

parity: .venv/baseline-installed ## Compare the ONNX graphs with transformers: DATA=folder
	$(BIN)/python -m bench.parity "$(DATA)"
