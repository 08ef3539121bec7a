PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
BENCH_DIR ?= build/bench
FUZZ_SECONDS ?= 600
ROUNDS ?= 4
TUNINGS ?= 100
LIBRARY ?= mkl
ARCH ?= $(shell uname -m)
RELEASE := $(VENV)/release
FLOORS := $(VENV)/floors
FLOOR_TESTS := tests/golden tests/files tests/aggregate/test_broadcast.py
C_FILES := $(wildcard mkltrace/arrays/c/* mkltrace/logs/scanner/c/*.[ch] mkltrace/logs/scanner/c/forms/* mkltrace/measure/c/* mkltrace/tracer/c/*)
PYTHONS ?= $(foreach version,3.10 3.11 3.12 3.13 3.13t 3.14 3.14t 3.15 3.15t,$(shell python$(version) -c 'import sys; print(sys.executable)' 2> /dev/null))
APPS := $(BENCH_DIR)/apps
LINUX_ONLY := mkltrace/(launch/|measure/|sampler/|api/magic|pytest_plugin/[a-z]|commands/(capture|run|switch|tune)|tracer/(elf|folder|programs|segments))

.PHONY: help demo test wheel lint lint-pages format real-mkl floors switched-suites bench bench-ranks bench-tracer bench-operands bench-replay bench-live bench-tune fuzz sanitize aarch64 pythons format-pages d3 clean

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

wheel: $(RELEASE)/.installed ## Build into dist/ an sdist, and from it the Linux wheel; ARCH=aarch64 or x86_64 cross-compiles
	rm -rf build/wheel *.egg-info
	MKLTRACE_PURE=1 $(RELEASE)/bin/python -m build -q --no-isolation --sdist --outdir build/wheel
	MKLTRACE_RELEASE=1 _PYTHON_HOST_PLATFORM=linux-$(ARCH) $(RELEASE)/bin/python -m build --no-isolation --wheel \
		build/wheel/*.tar.gz > build/wheel/log
	PATH="$(abspath $(RELEASE))/bin:$$PATH" auditwheel repair --plat auto --wheel-dir dist build/wheel/*.whl
	mv build/wheel/*.tar.gz dist

lint: $(VENV)/.dev ## Run ruff, mypy for Linux, macOS and Windows, and import-linter
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	printf '%s\n' darwin win32 | xargs -P2 -I@ \
		$(BIN)/mypy --platform @ --cache-dir .mypy_cache/@ --follow-imports silent --exclude '$(LINUX_ONLY)' mkltrace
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
	$(BIN)/python -m benchmarks.tracer.per_call
	@echo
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

$(VENV)/.product: pyproject.toml setup.py $(C_FILES) | $(BIN)/python
	$(BIN)/pip install -q -e .
	@touch $@

$(VENV)/.dev: pyproject.toml setup.py $(C_FILES) | $(BIN)/python
	$(BIN)/pip install -q -e '.[dev]'
	@touch $@ $(VENV)/.product

$(FLOORS)/.installed: pyproject.toml | $(BIN)/python
	$(PYTHON) -m venv --clear --without-pip $(FLOORS)
	$(BIN)/pip install -q --prefix $(FLOORS) --ignore-installed --no-warn-script-location pytest hypothesis \
		$$(sed -n '/^dependencies/,/^]/ s/ *"\(.*\)>=\(.*\)",/\1==\2/p' pyproject.toml)
	@touch $@

$(RELEASE)/.installed: setup.py | $(BIN)/python
	$(PYTHON) -m venv --clear --without-pip $(RELEASE)
	$(BIN)/pip --python $(RELEASE)/bin/python install -q auditwheel 'build>=1.6' patchelf 'setuptools>=77' $$(grep -o 'ziglang==[0-9.]*' setup.py)
	@touch $@

$(VENV)/.mkl: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q $$(sed -n '/^real-mkl/ {s/.*\[//; s/", "/ /g; s/[]"]//g; p;}' pyproject.toml)
	@touch $@
