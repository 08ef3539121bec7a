PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
BENCH_DIR ?= build/bench
FUZZ_SECONDS ?= 600
ROUNDS ?= 4
TUNINGS ?= 100
LIBRARY ?= mkl
FLOORS := $(VENV)/floors
FLOOR_TESTS := tests/golden tests/files tests/aggregate/test_broadcast.py
C_FILES := $(wildcard mkltrace/arrays/c/* mkltrace/logs/scanner/c/*.[ch] mkltrace/logs/scanner/c/forms/* mkltrace/measure/c/* mkltrace/tracer/c/*)
PYTHONS ?= $(foreach version,3.10 3.11 3.12 3.13 3.13t 3.14 3.14t 3.15 3.15t,$(shell python$(version) -c 'import sys; print(sys.executable)' 2> /dev/null))
APPS := $(BENCH_DIR)/apps

.PHONY: help demo test lint lint-pages format real-mkl floors switched-suites bench bench-ranks bench-tracer bench-operands bench-replay bench-live bench-tune fuzz sanitize aarch64 pythons format-pages d3 clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "%-16s %s\n", $$1, $$2}' Makefile

demo: $(VENV)/.product ## Set up, trace a NumPy program, and compare it with its cure; without the tracer, report on a real log
	@$(BIN)/pip install -q numpy
	@mkdir -p build
	@if $(BIN)/mkltrace run --strict -o build/ridge.json -- $(BIN)/python fixtures/ridge.py; then \
		$(BIN)/mkltrace build/ridge.json && \
		printf '\nThe same program with both cures:\n' && \
		$(BIN)/mkltrace run -o build/cured.json -- $(BIN)/python fixtures/ridge_cured.py && \
		$(BIN)/mkltrace diff build/ridge.json build/cured.json --fail-on never | sed -n '2,/^Time in kernels/p'; \
	else \
		$(BIN)/mkltrace fixtures/logs/mkl2025-regression-b.log.zst; \
	fi

test: lint ## Set up, lint, check types and run the tests
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

lint: $(VENV)/.dev ## Run ruff, mypy and import-linter
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

lint-pages: ## Lint the script and the style of the HTML pages; needs npm
	npx -y @biomejs/biome@2.6.12 lint --error-on-warnings

format: $(VENV)/.dev ## Format the Python code
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

real-mkl: $(VENV)/.dev $(VENV)/.mkl ## Install MKL (1 GB), so that the tests on it do not skip

floors: $(VENV)/.product $(FLOORS)/.installed ## Test with the oldest dependencies that pyproject.toml allows; needs Python 3.10 or 3.11
	PYTHONPATH=$(CURDIR) $(FLOORS)/bin/python -m pytest -q $(FLOOR_TESTS)

switched-suites: real-mkl ## Run the test suites of numpy.linalg and scipy.linalg, switched to MKL; LIBRARY=blis picks another
	@mkdir -p build
	cd build && $(abspath $(BIN))/mkltrace run --strict --library $(LIBRARY) --view summary --by library -- \
		$(abspath $(BIN))/python -m pytest -q -c /dev/null -p no:cacheprovider -m 'not slow' --pyargs numpy.linalg scipy.linalg

bench: real-mkl $(BENCH_DIR)/big.log.gz ## Measure speed and memory; CASES='zstd pipe' picks some, LOG=FILE seeds the log
	$(BIN)/python -m compileall -q mkltrace
	$(BIN)/python -m benchmarks.speed $(BENCH_DIR) $(CASES)
	$(if $(CASES),,@echo; $(BIN)/python -m benchmarks.page $(BENCH_DIR); echo; $(BIN)/python -m benchmarks.rates; echo; $(MAKE) -s bench-ranks && echo && $(MAKE) -s bench-tracer && echo && $(MAKE) -s bench-live && echo && $(MAKE) -s bench-operands && echo && $(MAKE) -s bench-replay)

bench-ranks: $(VENV)/.dev ## Measure the merging of 10,000 profiles, which take 3 GB
	$(BIN)/python -m benchmarks.ranks $(BENCH_DIR)/profiles

bench-tracer: real-mkl $(APPS) ## Measure the tracer alone; needs GCC, and micromamba for programs on MKL
	$(BIN)/python -m compileall -q mkltrace
	$(BIN)/python -m benchmarks.tracer.cost
	@echo
	$(BIN)/python -m benchmarks.tracer.sampling
	@echo
	$(BIN)/python -m benchmarks.tracer.agreement $(APPS)

bench-live: $(VENV)/.dev ## Measure the cost of snapshots, and the memory of a run that lasts ten times as long
	$(BIN)/python -m compileall -q mkltrace
	$(BIN)/python -m benchmarks.live

bench-operands: real-mkl ## Measure what looking at operands adds; needs GCC and a quiet machine; ROUNDS=15 has less noise
	$(BIN)/python -m compileall -q mkltrace
	$(BIN)/python -m benchmarks.tracer.operands $(ROUNDS) $(CASES)

bench-replay: $(VENV)/.dev $(APPS) ## Compare replayed times with traced ones; needs the same, FFTW, and a quiet machine
	$(BIN)/python -m benchmarks.replay $(APPS)

bench-tune: $(VENV)/.dev ## Count tune's false winners, and see that its commands gain again; needs gfortran and Debian's BLAS libraries
	$(BIN)/python -m benchmarks.tune $(TUNINGS)

fuzz: $(VENV)/.dev ## Run the C code against its twin under AddressSanitizer and UBSan
	$(BIN)/python -m tests.fuzz $(FUZZ_SECONDS)

sanitize: $(VENV)/.dev ## Run the tracer under the address, UB and thread sanitizers, and the scanner under the last
	$(BIN)/python -m tests.logs.scanner.other_builds thread
	$(BIN)/python -m tests.tracer.other_builds address thread

aarch64: $(VENV)/.dev ## Test the scanner and the tracer for aarch64, under qemu-user
	$(BIN)/python -m tests.logs.scanner.other_builds aarch64
	$(BIN)/python -m tests.tracer.other_builds aarch64

pythons: $(VENV)/.dev ## Check the stacks of calls and samples in each Python on PATH, or in PYTHONS='/path/python ...'
	MKLTRACE_TEST_PYTHONS='$(PYTHONS)' $(BIN)/pytest -v tests/tracer/test_python_versions.py

format-pages: ## Format the script and the style of the HTML pages; needs npm
	npx -y prettier@3 --write mkltrace/render/html/script mkltrace/render/html/style tools/d3/*.*js

d3: ## Bundle the parts of D3 that the pages use, after a change in tools/d3; needs npm
	cd tools/d3 && npm install --no-package-lock && npm run bundle

clean: ## Remove all that the other targets made
	rm -rf $(VENV) tools/d3/node_modules build dist *.egg-info mkltrace/arrays/*.so mkltrace/logs/scanner/*.so mkltrace/measure/*.so mkltrace/tracer/*.so

$(BENCH_DIR)/big.log.gz: benchmarks/logs.py benchmarks/growth.py benchmarks/rare_lines.py $(LOG) | $(VENV)/.dev
	$(BIN)/python -m benchmarks.logs $(BENCH_DIR) $(LOG)

$(APPS):
	micromamba create -q -y -p $(abspath $@) -c conda-forge python numpy scipy scikit-learn xtb 'libblas=*=*mkl'

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.product: pyproject.toml $(C_FILES) | $(BIN)/python
	$(BIN)/pip install -q -e .
	@touch $@

$(VENV)/.dev: pyproject.toml $(C_FILES) | $(BIN)/python
	$(BIN)/pip install -q -e '.[dev]'
	@touch $@ $(VENV)/.product

$(FLOORS)/.installed: pyproject.toml | $(BIN)/python
	$(PYTHON) -m venv --clear --without-pip $(FLOORS)
	$(BIN)/pip install -q --prefix $(FLOORS) --ignore-installed --no-warn-script-location pytest hypothesis \
		$$(sed -n '/^dependencies/,/^]/ s/ *"\(.*\)>=\(.*\)",/\1==\2/p' pyproject.toml)
	@touch $@

$(VENV)/.mkl: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q $$(sed -n '/^real-mkl/ {s/.*\[//; s/", "/ /g; s/[]"]//g; p;}' pyproject.toml)
	@touch $@
