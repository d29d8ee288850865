# Each verb makes .venv, installs what it needs there, and rebuilds only what changed.
PYTHON ?= python3
BIN := .venv/bin
BUILT := .venv/.built
SOURCES := Cargo.toml Cargo.lock $(shell find build protos src -type f)

.PHONY: demo build test test-long test-tensorflow test-profiles test-free-threaded conformance fuzz valgrind \
	lint format generate bench bench-quick bench-file wheel check-wheel clean

demo: $(BUILT)
	$(BIN)/tfcodec cost examples/convnet.RunMetadata.pb

build: $(BUILT)

test: $(BUILT) .venv/.group-test
	cargo test --locked
	$(BIN)/pytest -n auto --maxprocesses 8 --dist worksteal

test-long: $(BUILT) .venv/.group-test
	$(BIN)/pytest --long

test-tensorflow: $(BUILT) .venv/.group-tensorflow
	$(BIN)/pytest tests/tensorflow

test-profiles: $(BUILT) .venv/.group-profiles
	$(BIN)/pytest tests/frameworks

# Needs micromamba. protobuf has no native wheel for this Python, and these libraries have none at all.
FREE := target/free-threaded
FREE_PROFILE ?= quick
WITHOUT_WHEELS = $(shell grep -rlE '^(import|from) (duckdb|grpc|mypy|playwright|polars)' tests --include=*.py)
test-free-threaded:
	test -d $(FREE)/env || micromamba create -qy -p $(abspath $(FREE))/env \
		--override-channels -c conda-forge python-freethreading=3.14 pip
	CARGO_TARGET_DIR=$(abspath $(FREE)) MATURIN_PEP517_ARGS='--locked --profile $(FREE_PROFILE)' \
		$(FREE)/env/bin/python -m pip install --quiet --no-binary protobuf --group free-threaded .
	$(FREE)/env/bin/python -m pytest -n auto --maxprocesses 8 --dist worksteal \
		$(addprefix --ignore=,$(WITHOUT_WHEELS) tests/package/test_docs.py)

conformance: .venv/.group-conformance
	$(BIN)/python conformance/run.py

# Needs nightly Rust and cargo-fuzz.
FUZZ ?= binary text json records cost profile tables scans
FUZZ_SECONDS ?= 600
fuzz: .venv/.group-test
	$(BIN)/python fuzz/seed.py
	cp Cargo.lock fuzz/
	set -e; for name in $(FUZZ); do \
		cargo +nightly fuzz run -a -O --codegen-units 8 fuzz_$$name -- \
			-max_total_time=$(FUZZ_SECONDS) -max_len=2048 -print_final_stats=1; \
	done

# The tests that neither measure time or memory nor draw random examples.
MEMCHECKED ?= $(wildcard $(patsubst %,tests/*/test_%.py,assignment copy_compare decode_errors \
	delimited hostile_objects lifetime maps presence repeated surface unknown_fields wire_cases \
	google load records save mixups to_table from_table table examples scalars events layouts traces))
valgrind: .venv/.group-test
	PYO3_BUILD_EXTENSION_MODULE=1 cargo build --locked --lib --profile quick --features memcheck
	rm -rf target/valgrind && mkdir target/valgrind && cp -r python/tfcodec target/valgrind/
	cp target/quick/libtfcodec.so target/valgrind/tfcodec/_native.abi3.so
	PYTHONPATH=target/valgrind PYTHONMALLOC=malloc PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 \
		valgrind --error-exitcode=1 --fair-sched=yes --undef-value-errors=no \
		--suppressions=tests/support/valgrind.supp \
		$(BIN)/python -m pytest $(MEMCHECKED)

lint: .venv/.group-lint
	cargo fmt --check
	PYO3_PYTHON=$(abspath $(BIN)/python) cargo clippy --locked --all-targets --features python -- -D warnings
	cp Cargo.lock fuzz/
	cargo fmt --check --manifest-path fuzz/Cargo.toml
	cargo clippy --manifest-path fuzz/Cargo.toml --target-dir target --all-targets -- -D warnings
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

format: .venv/.group-lint
	cargo fmt
	cargo fmt --manifest-path fuzz/Cargo.toml
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

generate: $(BUILT)
	$(BIN)/python scripts/generate_stubs.py

# These measure the plain release build. A group is a file, benches/test_<group>.py.
benches = $(patsubst %,benches/test_%.py,$(1))
bench: $(BUILT) .venv/.group-bench
	$(BIN)/pytest -q $(or $(call benches,$(ONLY)),benches) --json=target/bench.json

bench-quick: $(BUILT) .venv/.group-bench-quick
	$(BIN)/pytest -q $(call benches,programs codec cost_graphs formats) -k 'not (21MB or 210MB or 1.4MB)'

bench-file: $(BUILT) .venv/.group-bench-quick
	$(BIN)/pytest -q $(call benches,programs codec formats) --tb=line \
		--file="$(or $(FILE),$(error give the file: make bench-file FILE=model.pb))" --type="$(TYPE)"

# Profile-guided, which takes two builds. `make wheel PGO=` makes a plain one.
PGO ?= --pgo
wheel: .venv/.group-build
	$(if $(PGO),rustup component add llvm-tools)
	rm -rf dist
	VIRTUAL_ENV=$(abspath .venv) $(BIN)/maturin build --locked --release $(PGO) --compression-level 9 --out dist
	$(BIN)/maturin sdist --out dist

check-wheel: wheel
	scripts/check_wheel.sh $(PYTHON) dist/*.whl

clean:
	rm -rf .venv dist target python/tfcodec/_native*.so

$(BUILT): $(SOURCES) .venv/.group-build
	VIRTUAL_ENV=$(abspath .venv) $(BIN)/maturin develop --locked --release
	touch $@

# One dependency group of pyproject.toml.
.PRECIOUS: .venv/.group-%
.venv/.group-%: pyproject.toml .venv/.made
	$(BIN)/pip install --quiet --group $*
	touch $@

.venv/.made:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet 'pip>=25.1'
	touch $@
