# Short names for the usual tasks. Each installs the Debian or Ubuntu packages that it lacks.

BUILD ?= build
CMAKE_FLAGS ?=
FUZZ_SECONDS ?= 600
# The build that `make dist` packs. If it is $(BUILD), that one is portable, and is compiled only once.
DIST_BUILD ?= $(BUILD)-dist

SOURCES = $(shell find backends benchmarks python src tests -name '*.cpp' -o -name '*.cu' -o -name '*.h')
SCRIPTS = .ci/run $(wildcard scripts/*.sh tests/*.sh)
CONFIGURE = cmake -G Ninja --log-level=WARNING $(CMAKE_FLAGS)
CTEST = ctest --output-on-failure --no-tests=error --parallel $$(nproc)
DEMO_BUILD = $(BUILD)-demo
QUICK_BUILD = $(BUILD)-quick
LINT_BUILD = $(BUILD)-lint
ADDRESS_BUILD = $(BUILD)-address
THREAD_BUILD = $(BUILD)-thread
FUZZ_BUILD = $(BUILD)-fuzz
FUZZ_TARGETS = fuzz-text fuzz-xplane fuzz-nsight fuzz-rocpd fuzz-logs fuzz-events
VENV = $(BUILD)/venv
LARGE_VENV = $(BUILD)/venv-large
PEERS_VENV = $(BUILD)/venv-traces
BARE_PYTHONS = $(addprefix $(BUILD)/python-,3.9 3.10 3.15)
TOOLCHAIN = $(BUILD)/toolchain
WITH_TOOLCHAIN = -DCMAKE_TOOLCHAIN_FILE=$(abspath cmake/portable.cmake) \
  -DLAPTIME_TOOLCHAIN=$(abspath $(TOOLCHAIN)) --no-warn-unused-cli
WITH_PYTHON = -DLAPTIME_PYTHON=ON -DPython_EXECUTABLE=$(abspath $(VENV))/bin/python
CONFIGURE_CLANG = $(CONFIGURE) -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_BUILD_TYPE=Checked \
  -DLAPTIME_LARGE_UNITS=ON -DLAPTIME_TESTS=ON -DLAPTIME_BACKENDS=cpu,mpi
WITH_ADDRESS_SANITIZER = -DLAPTIME_FUZZ=ON -DLAPTIME_SANITIZE=address,undefined,float-cast-overflow
# Less inlining and LLVM's quick code generator take over a quarter off the build, with the same checks.
QUICK_CODEGEN = -mllvm -inline-threshold=25 -mllvm -inlinehint-threshold=25 -mllvm -fast-isel \
  -mllvm -optimize-regalloc=false -Wno-unused-command-line-argument
# A sanitized program is slow to start, so its tests run in a dozen processes, and not in one each.
# It looks for faults of memory, which the first few cases of a property reach as well as the rest.
IN_SHARDS = seq 0 11 | xargs -P $$(nproc) -I{} \
  env LAPTIME_CASES=20 GTEST_BRIEF=1 GTEST_TOTAL_SHARDS=12 GTEST_SHARD_INDEX={}
IN_PLACE = PATH="$(abspath $(BUILD)):$$PATH" PYTHONPATH="$(abspath $(BUILD))/python"

BIOME = PATH="$(abspath $(BUILD))/biome/bin:$$PATH" biome
UNITS = sed -n 's/^ *"file": "\(.*\)",*$$/\1/p' $(LINT_BUILD)/compile_commands.json
OF_TESTS = -e /laptime_tests.dir/ -e /tests/fuzz/
# Version 22 passes over libraries' headers, and so takes under half the time.
CLANG_TIDY = $$(command -v clang-tidy-22 || echo clang-tidy)
TIDY = xargs -d '\n' -n 1 -P $$(nproc) $(CLANG_TIDY) -p $(LINT_BUILD) --config-file=.clang-tidy --quiet

# The tests whose code starts threads: tables, reading in blocks, reading ranks or a history, the
# sampler of `run`, the clients of `load`, and the watchdog, references and CPU back end of
# `bench`.
THREADED_TESTS = tests/base/paged_table_test.cpp \
  tests/readers/damage_test.cpp tests/readers/dialects_test.cpp \
  tests/properties/reading_test.cpp tests/ingest/runs_test.cpp tests/analysis/job/recorded_test.cpp \
  tests/measure/run/run_test.cpp tests/measure/machine/gpu_tools_test.cpp \
  tests/measure/load/load_test.cpp tests/measure/load/threads_test.cpp \
  tests/measure/bench/command_test.cpp \
  tests/measure/bench/kernels_test.cpp tests/compare/history/history_test.cpp

export CMAKE_FLAGS
export PYTHONDONTWRITEBYTECODE = 1

.PHONY: all demo python test test-only test-all dist bench bench-causes bench-history bench-hook bench-load \
  bench-operators bench-pages bench-profiler bench-traces lint lint-alone lint-build format sanitize \
  sanitize-address sanitize-thread address-build thread-build fuzz fuzz-build $(FUZZ_TARGETS) clang biome large-tools portable clean

all:
	@scripts/install-packages.sh build
	$(CONFIGURE) -B $(BUILD)
	cmake --build $(BUILD) --target laptime

# A quick first build. It has a folder of its own, so that build/laptime is always whole and fast.
demo:
	@scripts/install-packages.sh demo
	$(CONFIGURE) -B $(DEMO_BUILD) -DLAPTIME_DEMO=ON -DCMAKE_BUILD_TYPE=Quick -DLAPTIME_LARGE_UNITS=ON \
	  --no-warn-unused-cli
	cmake --build $(DEMO_BUILD)
	$(DEMO_BUILD)/laptime diff examples/dit-bf16.json.gz examples/dit-fp32-ffn.json.gz
	@printf '\n%s\n' '$(DEMO_BUILD)/laptime reads your own traces too, but is slower and cannot measure. Run make for the whole $(BUILD)/laptime.'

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
	$(CTEST) --test-dir $(BUILD)
	$(IN_PLACE) $(VENV)/bin/python -m pytest -q --ignore tests/python/large

# The build to edit with: barely optimised, and with only the C++ tests that IN names.
test-only:
	$(if $(IN),,$(error name the tests, as in: make test-only IN=tests/readers/logs))
	@scripts/install-packages.sh build test
	$(CONFIGURE) -B $(QUICK_BUILD) -DCMAKE_BUILD_TYPE=Quick -DLAPTIME_BACKENDS=cpu -DLAPTIME_TESTS=ON \
	  -DLAPTIME_TESTS_IN='$(IN)'
	cmake --build $(QUICK_BUILD)
	$(QUICK_BUILD)/tests/laptime_tests --gtest_brief=1

# Also the tests that need PyTorch, JAX, Ray, TensorBoard, Slurm, llama.cpp, actionlint or Chromium.
# They run on the wheel.
test-all: test dist large-tools
	@scripts/install-packages.sh slurm browser
	$(LARGE_VENV)/bin/python -m pip install -q --root-user-action ignore --force-reinstall --no-deps dist/*.whl
	PATH="$(abspath $(LARGE_VENV))/bin:$$PATH:$(abspath $(BUILD))/llama/bin:$(abspath $(BUILD))/actionlint/bin" \
	  python -m pytest -q -rs \
	  --ignore tests/python/test_workloads.py --ignore tests/python/test_operators.py \
	  --deselect tests/python/test_experiments.py::test_the_example_sweep_runs

large-tools: $(BARE_PYTHONS)
	@scripts/install-conda.sh $(BUILD)/llama llama-server 'llama.cpp=*=cpu*'
	@scripts/install-conda.sh $(BUILD)/actionlint actionlint actionlint
	@scripts/python-env.sh $(LARGE_VENV) test large
	@scripts/python-env.sh $(firstword $(BARE_PYTHONS)) jax
	@scripts/python-env.sh $(lastword $(BARE_PYTHONS)) jax

$(BARE_PYTHONS): $(BUILD)/python-%:
	micromamba create -q -y -p $(abspath $@) --override-channels -c conda-forge python=$* pip

# This only configures. CMake reads a toolchain file only in a folder that it has not yet set up.
portable:
	@scripts/toolchain.sh $(TOOLCHAIN)
	@grep -qs ^LAPTIME_TOOLCHAIN $(DIST_BUILD)/CMakeCache.txt || \
	  rm -rf $(DIST_BUILD)/CMakeCache.txt $(DIST_BUILD)/CMakeFiles
	$(CONFIGURE) -B $(DIST_BUILD) $(WITH_TOOLCHAIN)

ifeq ($(DIST_BUILD),$(BUILD))
all python: portable
endif

dist: portable
	cmake --build $(DIST_BUILD) --target laptime
	@scripts/python-env.sh $(VENV) dist
	scripts/dist.sh $(DIST_BUILD) $(VENV) $(TOOLCHAIN)

bench:
	$(MAKE) --keep-going --jobs=1 bench-load bench-operators bench-traces bench-pages bench-causes bench-hook \
	  bench-history bench-profiler

# RECORDINGS=DIR scores those, in place of the small ones that are committed.
bench-causes: all
	@scripts/python-env.sh $(VENV) test
	$(VENV)/bin/python benchmarks/causes/score.py $(BUILD)/laptime $(RECORDINGS)

# MOZILLA=DIR adds Mozilla's labelled series, in the layout that benchmarks/history.py describes.
bench-history: all
	@scripts/python-env.sh $(BUILD)/venv-history history
	$(BUILD)/venv-history/bin/python benchmarks/history.py $(BUILD)/laptime --work $(BUILD)/bench \
	  $(if $(MOZILLA),--mozilla $(MOZILLA))

# HOOK_FLAGS=--gpu adds the loops that need CUDA.
bench-hook: all
	@scripts/python-env.sh $(LARGE_VENV) test large
	$(LARGE_VENV)/bin/python benchmarks/hook.py $(BUILD)/laptime $(HOOK_FLAGS)

bench-load: all
	@scripts/python-env.sh $(BUILD)/venv-peer peer
	cmake --build $(BUILD) --target streams
	python3 benchmarks/serving.py $(BUILD)/laptime --aiperf $(BUILD)/venv-peer/bin/aiperf

bench-operators: python
	@scripts/python-env.sh $(LARGE_VENV) test large
	$(IN_PLACE) $(LARGE_VENV)/bin/python benchmarks/operators.py

bench-pages: all
	@scripts/install-packages.sh browser
	@scripts/python-env.sh $(LARGE_VENV) test large
	$(LARGE_VENV)/bin/python benchmarks/pages.py $(BUILD)/laptime --work $(BUILD)/bench

bench-profiler: python
	$(IN_PLACE) $(VENV)/bin/python benchmarks/overhead.py

# TRACES_FLAGS can choose parts, as "--only 'speed/*'" does, or add a release: "--baseline PROGRAM".
bench-traces: all
	@scripts/install-packages.sh bench
	@scripts/python-env.sh $(PEERS_VENV) pip
	$(PEERS_VENV)/bin/python -m pip install -q --root-user-action ignore --group trace-peers
	python3 benchmarks/bench.py $(BUILD)/laptime --work $(BUILD)/bench --peers $(PEERS_VENV)/bin \
	  $(TRACES_FLAGS)

clang:
	@scripts/install-packages.sh build test clang

sanitize: sanitize-address sanitize-thread

address-build: clang
	$(CONFIGURE_CLANG) -B $(ADDRESS_BUILD) $(WITH_ADDRESS_SANITIZER) \
	  -DCMAKE_CXX_FLAGS_CHECKED='-O1 -g1 $(QUICK_CODEGEN)'
	cmake --build $(ADDRESS_BUILD)

sanitize-address: address-build
	$(IN_SHARDS) $(ADDRESS_BUILD)/tests/laptime_tests
	$(CTEST) --test-dir $(ADDRESS_BUILD) -R '^Fuzz\.'

thread-build: clang
	$(CONFIGURE_CLANG) -B $(THREAD_BUILD) -DLAPTIME_SANITIZE=thread -DLAPTIME_TESTS_IN='$(THREADED_TESTS)'
	cmake --build $(THREAD_BUILD)

# Reports go to files, so that one from a program whose status no test looks at fails this too.
sanitize-thread: thread-build
	rm -f $(THREAD_BUILD)/race.*
	export TSAN_OPTIONS='log_path=$(abspath $(THREAD_BUILD))/race atexit_sleep_ms=0'; \
	  $(IN_SHARDS) $(THREAD_BUILD)/tests/laptime_tests; status=$$?; \
	  ! grep -sh '' $(THREAD_BUILD)/race.* && exit $$status

fuzz: $(FUZZ_TARGETS)

# The fuzzer has a build of its own, since the coverage that guides it slows all else.
fuzz-build: clang
	$(CONFIGURE_CLANG) -B $(FUZZ_BUILD) $(WITH_ADDRESS_SANITIZER) \
	  -DCMAKE_CXX_FLAGS_CHECKED='-O1 -g1' -DCMAKE_CXX_FLAGS=-fsanitize=fuzzer-no-link

$(FUZZ_TARGETS): fuzz-%: fuzz-build
	cmake --build $(FUZZ_BUILD) --target fuzz_$*
	mkdir -p $(FUZZ_BUILD)/corpus/$*
	ASAN_OPTIONS=malloc_context_size=0 \
	$(FUZZ_BUILD)/tests/fuzz/fuzz_$* $(FUZZ_BUILD)/corpus/$* tests/fuzz/seeds/$* $(FUZZ_MORE) \
	  -entropic=0 -timeout=10 -max_total_time=$(FUZZ_SECONDS) -artifact_prefix=$(FUZZ_BUILD)/

fuzz-logs fuzz-events: FUZZ_MORE = -max_len=3000
fuzz-text: FUZZ_MORE = tests/data/faults -dict=tests/fuzz/text.dict -max_len=5000

biome:
	@scripts/install-conda.sh $(BUILD)/biome biome 'biome=2.4'

# This is only configured. clang-tidy cannot read a precompiled header of another version of Clang.
lint-build: clang
	@scripts/python-env.sh $(VENV) test
	$(CONFIGURE_CLANG) -B $(LINT_BUILD) $(WITH_PYTHON) -DLAPTIME_FUZZ=ON -DLAPTIME_EXPORT_UNITS=ON \
	  -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON

# Checks that each source and header includes all that it needs.
lint-alone: lint-build
	cmake --build $(LINT_BUILD) --target alone -- -k 0

lint: lint-build biome
	@scripts/install-packages.sh lint
	@scripts/python-env.sh $(VENV) lint
	@clang-format --dry-run --Werror $(SOURCES)
	shellcheck $(SCRIPTS)
	$(BIOME) ci --error-on-warnings
	$(VENV)/bin/ruff check --no-cache
	$(VENV)/bin/ruff format --no-cache --check
	$(VENV)/bin/mypy --cache-dir $(LINT_BUILD)/mypy
	$(UNITS) | grep -v $(OF_TESTS) | $(TIDY)
	$(UNITS) | grep $(OF_TESTS) | $(TIDY) --checks='-misc-*,-modernize-*,-readability-*,-bugprone-unchecked-optional-access'

format: biome
	@scripts/python-env.sh $(VENV) lint
	$(BIOME) check --write
	@clang-format -i $(SOURCES)
	$(VENV)/bin/ruff format --no-cache

clean:
	rm -rf $(BUILD) $(DIST_BUILD) $(DEMO_BUILD) $(QUICK_BUILD) $(LINT_BUILD) $(ADDRESS_BUILD) \
	  $(THREAD_BUILD) $(FUZZ_BUILD) dist
