# Short names for the usual tasks. Each installs the Debian or Ubuntu packages that it lacks.

BUILD ?= build
CMAKE_FLAGS ?=
FUZZ_SECONDS ?= 600

SOURCES = $(shell find backends python src tests -name '*.cpp' -o -name '*.cu' -o -name '*.h')
SCRIPTS = .ci/run $(wildcard scripts/*.sh)
CONFIGURE = cmake -G Ninja --log-level=WARNING $(CMAKE_FLAGS)
CLANG_BUILD = $(BUILD)-clang
FUZZ_TARGETS = fuzz-text fuzz-xplane fuzz-nsight fuzz-rocpd fuzz-logs fuzz-events
VENV = $(BUILD)/venv
LARGE_VENV = $(BUILD)/venv-large
WITH_PYTHON = -DLAPTIME_PYTHON=ON -DPython_EXECUTABLE=$(abspath $(VENV))/bin/python
IN_PLACE = PATH="$(abspath $(BUILD)):$$PATH" PYTHONPATH="$(abspath $(BUILD))/python"

BIOME = PATH="$(abspath $(BUILD))/biome/bin:$$PATH" biome
UNITS = sed -n 's/^ *"file": "\(.*\)",*$$/\1/p' $(CLANG_BUILD)/compile_commands.json
OF_TESTS = -e /laptime_tests.dir/ -e /tests/fuzz/
# Version 22 passes over libraries' headers, and so takes under half the time.
CLANG_TIDY = $$(command -v clang-tidy-22 || echo clang-tidy)
TIDY = xargs -d '\n' -n 1 -P $$(nproc) $(CLANG_TIDY) -p $(CLANG_BUILD) --config-file=.clang-tidy --quiet

export CMAKE_FLAGS
export PYTHONDONTWRITEBYTECODE = 1

.PHONY: all demo python test test-all dist bench bench-load bench-operators bench-pages bench-traces lint format sanitize fuzz $(FUZZ_TARGETS) clang-build sanitized-build biome clean

all:
	@scripts/install-packages.sh build
	$(CONFIGURE) -B $(BUILD)
	cmake --build $(BUILD) --target laptime

demo: all
	$(BUILD)/laptime diff examples/dit-bf16.json.gz examples/dit-fp32-ffn.json.gz

# The package in place, for PYTHONPATH=build/python.
python:
	@scripts/install-packages.sh build
	@scripts/python-env.sh $(VENV) test
	$(CONFIGURE) -B $(BUILD) $(WITH_PYTHON)
	cmake --build $(BUILD) --target laptime _core

test: python
	@scripts/install-packages.sh test
	$(CONFIGURE) -B $(BUILD) -DLAPTIME_TESTS=ON
	cmake --build $(BUILD)
	ctest --test-dir $(BUILD) --output-on-failure --no-tests=error --parallel $$(nproc)
	$(IN_PLACE) $(VENV)/bin/python -m pytest -q --ignore tests/python/large

# Also the tests that need PyTorch, JAX, Ray, TensorBoard, Slurm, llama.cpp or Chromium.
# They run on the wheel.
test-all: test dist
	@scripts/install-packages.sh slurm browser
	@scripts/install-conda.sh $(BUILD)/llama llama-server 'llama.cpp=*=cpu*'
	@scripts/python-env.sh $(LARGE_VENV) test large
	$(LARGE_VENV)/bin/python -m pip install -q --root-user-action ignore --force-reinstall --no-deps dist/*.whl
	PATH="$(abspath $(LARGE_VENV))/bin:$$PATH:$(abspath $(BUILD))/llama/bin" python -m pytest -q -rs \
	  --ignore tests/python/test_workloads.py --ignore tests/python/test_operators.py \
	  --deselect tests/python/test_experiments.py::test_the_example_sweep_runs

dist: all
	@scripts/python-env.sh $(VENV) dist
	scripts/dist.sh $(BUILD) $(VENV)

bench:
	$(MAKE) --keep-going --jobs=1 bench-load bench-operators bench-traces bench-pages

bench-load: all
	@scripts/python-env.sh $(BUILD)/venv-peer peer
	python3 benchmarks/serving.py $(BUILD)/laptime --aiperf $(BUILD)/venv-peer/bin/aiperf

bench-operators: python
	@scripts/python-env.sh $(LARGE_VENV) test large
	$(IN_PLACE) $(LARGE_VENV)/bin/python benchmarks/operators.py

bench-pages: all
	@scripts/install-packages.sh browser
	@scripts/python-env.sh $(LARGE_VENV) test large
	$(LARGE_VENV)/bin/python benchmarks/pages.py $(BUILD)/laptime --work $(BUILD)/bench

bench-traces: python
	@scripts/install-packages.sh bench
	$(IN_PLACE) $(VENV)/bin/python benchmarks/bench.py $(BUILD)/laptime --work $(BUILD)/bench

# One Clang build serves the sanitizers and clang-tidy.
clang-build:
	@scripts/install-packages.sh build test clang
	@scripts/python-env.sh $(VENV) test
	$(CONFIGURE) -B $(CLANG_BUILD) -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_BUILD_TYPE=Checked $(COVERAGE) \
	  -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON -DLAPTIME_TESTS=ON -DLAPTIME_FUZZ=ON $(WITH_PYTHON) \
	  -DLAPTIME_SANITIZE=address,undefined,float-cast-overflow '-DLAPTIME_BACKENDS=cpu;mpi'

sanitized-build: clang-build
	cmake --build $(CLANG_BUILD)

sanitize: sanitized-build
	ctest --test-dir $(CLANG_BUILD) --output-on-failure --no-tests=error --parallel $$(nproc)

fuzz: $(FUZZ_TARGETS)

# The fuzzer has its own, since the coverage that guides it slows all else.
$(FUZZ_TARGETS): CLANG_BUILD = $(BUILD)-fuzz
$(FUZZ_TARGETS): COVERAGE = -DCMAKE_CXX_FLAGS=-fsanitize=fuzzer-no-link -DCMAKE_CXX_FLAGS_CHECKED='-O1 -g1'
$(FUZZ_TARGETS): fuzz-%: clang-build
	cmake --build $(CLANG_BUILD) --target fuzz_$*
	mkdir -p $(CLANG_BUILD)/corpus/$*
	ASAN_OPTIONS=malloc_context_size=0 \
	$(CLANG_BUILD)/tests/fuzz/fuzz_$* $(CLANG_BUILD)/corpus/$* tests/fuzz/seeds/$* $(FUZZ_MORE) \
	  -entropic=0 -timeout=10 -max_total_time=$(FUZZ_SECONDS) -artifact_prefix=$(CLANG_BUILD)/

fuzz-logs fuzz-events: FUZZ_MORE = -max_len=3000
fuzz-text: FUZZ_MORE = tests/data/faults -dict=tests/fuzz/text.dict -max_len=5000

biome:
	@scripts/install-conda.sh $(BUILD)/biome biome 'biome=2.4'

lint: clang-build biome
	@scripts/install-packages.sh lint
	@scripts/python-env.sh $(VENV) lint
	@clang-format --dry-run --Werror $(SOURCES)
	shellcheck $(SCRIPTS)
	$(BIOME) ci --error-on-warnings
	$(VENV)/bin/ruff check --no-cache
	$(VENV)/bin/ruff format --no-cache --check
	$(VENV)/bin/mypy --cache-dir $(CLANG_BUILD)/mypy
	$(UNITS) | grep -v $(OF_TESTS) | $(TIDY)
	$(UNITS) | grep $(OF_TESTS) | $(TIDY) --checks='-misc-*,-modernize-*,-readability-*,-bugprone-unchecked-optional-access'

format: biome
	@scripts/python-env.sh $(VENV) lint
	$(BIOME) check --write
	@clang-format -i $(SOURCES)
	$(VENV)/bin/ruff format --no-cache

clean:
	rm -rf $(BUILD) $(CLANG_BUILD) $(BUILD)-fuzz dist
