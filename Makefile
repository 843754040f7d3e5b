PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
PLATFORM ?= linux

BIN := .venv/bin
INSTALLED := .venv/installed-$(PYTHON_VERSION)
IS_REQUIRED_VERSION := -c 'import sys; sys.exit(not sys.version.startswith("$(PYTHON_VERSION)."))' 2>/dev/null
WHEELHOUSE := wheelhouse/$(PLATFORM)-$(PYTHON_VERSION)

TAGS_linux := manylinux2014_x86_64 manylinux_2_24_x86_64 manylinux_2_26_x86_64 manylinux_2_27_x86_64 manylinux_2_28_x86_64
TAGS_windows := win_amd64
# pip judges "on Windows only" by the machine that it runs on, so these are named.
ONLY_ON_windows := colorama tzdata

.PHONY: demo test test-slow test-spark lint docs bench wheelhouse

demo: $(INSTALLED)
	$(BIN)/mltc demo

test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not spark_full and not slow"

test-slow: .venv/installed-for-tests
	$(BIN)/pytest -m slow

test-spark: .venv/installed-for-tests
	$(BIN)/pytest -m spark_full

lint: .venv/installed-for-tests
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/sqlfluff lint --processes 2 --disable-progress-bar models tests/dbt

docs: $(INSTALLED)
	$(BIN)/python docs/generate.py

bench: .venv/installed-for-tests
	$(BIN)/python benchmarks/bench.py $(SECTIONS)

wheelhouse: $(INSTALLED)
	$(if $(TAGS_$(PLATFORM)),,$(error PLATFORM is linux or windows))
	rm -rf $(WHEELHOUSE)
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir $(WHEELHOUSE) .
	$(BIN)/pip download --quiet --dest $(WHEELHOUSE) --constraint constraints.txt --only-binary :all: \
		--python-version $(PYTHON_VERSION) $(addprefix --platform ,$(TAGS_$(PLATFORM))) \
		$(WHEELHOUSE)/mltc_trajectories-*.whl $(ONLY_ON_$(PLATFORM))

$(INSTALLED): pyproject.toml constraints.txt
	@$(BIN)/python $(IS_REQUIRED_VERSION) || $(PYTHON) $(IS_REQUIRED_VERSION) || { \
		echo "$(PYTHON) is not Python $(PYTHON_VERSION) or is missing: install it from python.org or with \`uv python install $(PYTHON_VERSION)\`, or set PYTHON=PATH." >&2; exit 1; }
	@$(BIN)/python $(IS_REQUIRED_VERSION) || $(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/installed-for-tests: $(INSTALLED)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev,spark]"
	touch $@
