# make demo | test | test-slow | test-weights | test-install | test-gazebo | test-px4 | test-soak | lint | clean.

VENV ?= .venv
PYTHON ?= $(shell for name in python3.14 python3 python3.13 python3.12 python3.11 python3.10; do \
	$$name -c '$(SUITABLE)' 2>/dev/null && echo $$name && break; done)

# The environment remembers its release, so `make demo` after `make demo PX4_RELEASE=1.17` does not go back.
BUILT_RELEASE := $(shell cat $(VENV)/.package-stamp 2>/dev/null)
PX4_RELEASE ?= $(or $(BUILT_RELEASE),1.16)

SUITABLE := import sys; sys.exit(not (3, 10) <= sys.version_info[:2] <= (3, 14))
HAS_HEADERS := import pathlib, sys, sysconfig; \
	sys.exit(not pathlib.Path(sysconfig.get_path("include"), "Python.h").exists())
# Asking pip for the extras themselves would compile the package a second time.
LIST_TOOLS := import importlib.metadata, re; \
	print(*(re.sub("extra == .(dev|tensorrt-rtx|train).", "os_name == \"posix\"", line) \
	for line in importlib.metadata.requires("airforesight") if "extra ==" in line), sep="\n")

BIN := $(VENV)/bin
# The folders are listed so that a removed interface counts as a change.
BUILD_INPUTS := pyproject.toml CMakeLists.txt package.xml msg action \
	$(wildcard cmake/* cmake/generated/* msg/*.msg action/*.action px4/*.py px4/*.txt)

# The environment brings its own ROS, and a sourced one crashes beside it.
ifdef ROS_DISTRO
unexport AMENT_PREFIX_PATH CMAKE_PREFIX_PATH COLCON_PREFIX_PATH LD_LIBRARY_PATH PYTHONPATH RMW_IMPLEMENTATION ROS_DISTRO
endif
# Inherited from another environment's Python, this keeps the wheels from setting their library path.
unexport _ROS_WHEELS_BOOTSTRAP_COMPLETE

fail = { echo "$(1)" >&2; exit 1; }

# Where Gazebo is not installed, conda-forge's is used. Its bindings are of a later release, so they live apart.
ifeq ($(shell command -v gz),)
CONDA ?= $(shell command -v micromamba || command -v mamba || command -v conda)
GAZEBO := $(VENV)/.gazebo-stamp
IN_GAZEBO := GAZEBO_PYTHON=$(abspath $(VENV))/gazebo-python/bin/python $(CONDA) run -p $(abspath $(VENV))/gazebo
endif

.PHONY: demo test test-slow test-weights test-install test-gazebo test-px4 test-soak lint clean other-release
.DELETE_ON_ERROR:

demo: $(VENV)/.package-stamp
	$(BIN)/airforesight fly

# The tests of the nodes fly in real time, so they run alone.
PARALLEL_PYTEST := $(BIN)/pytest test --ignore test/nodes --numprocesses logical --maxprocesses 4 --dist loadfile
QUICK := -m "not (slow or weights or install or gazebo or px4 or soak)"
test: $(VENV)/.tools-stamp
	$(PARALLEL_PYTEST) $(QUICK)
	$(BIN)/pytest test/nodes $(QUICK)

test-slow: $(VENV)/.tools-stamp
	$(PARALLEL_PYTEST) -m slow
	$(BIN)/pytest test/nodes -m slow

test-weights: $(VENV)/.tools-stamp
	$(BIN)/pytest test/learning -m weights

# As a user installs it: not editable, with no other extra, and with the newest release of each library.
test-install: $(VENV)/.tools-stamp
	$(PYTHON) -m venv --clear $(VENV)/plain
	$(VENV)/plain/bin/pip install --quiet ".[ros]"
	PLAIN_PYTHON=$(abspath $(VENV))/plain/bin/python $(BIN)/pytest test/nodes -m install

test-gazebo: $(VENV)/.tools-stamp $(GAZEBO)
	NEEDS_GAZEBO=1 $(IN_GAZEBO) $(BIN)/pytest test/sim -m gazebo

test-px4: $(VENV)/.tools-stamp $(GAZEBO)
	$(IN_GAZEBO) $(BIN)/pytest test/nodes -m px4

test-soak: $(VENV)/.tools-stamp
	$(BIN)/pytest test/nodes -m soak

lint: $(VENV)/.tools-stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/hadolint --config docker/hadolint.yaml docker/*.Dockerfile

clean:
	rm -rf $(VENV) build dist install log .hypothesis .import_linter_cache .mypy_cache .pytest_cache .ruff_cache
	find . -name __pycache__ -type d -prune -exec rm -rf {} +

$(BIN)/pip:
	@[ "$$(uname -sm)" = "Linux x86_64" ] || \
		$(call fail,The ROS wheels are for Linux x86_64 only: build with colcon as docs/install.md describes.)
	@$(or $(PYTHON),false) -c '$(SUITABLE)' 2>/dev/null || \
		$(call fail,Python 3.10 to 3.14 was not found: install 3.14 or name it with PYTHON=/path/to/python.)
	@$(PYTHON) -m venv $(VENV) || \
		$(call fail,$(PYTHON) cannot make a virtual environment: install its venv module (apt install python3-venv).)

$(VENV)/.package-stamp: $(BUILD_INPUTS) $(if $(filter $(PX4_RELEASE),$(BUILT_RELEASE)),,other-release) | $(BIN)/pip
	@command -v $(firstword $(CC)) >/dev/null && command -v $(firstword $(CXX)) >/dev/null || \
		$(call fail,The ROS interfaces need a C and a C++ compiler: install them (apt install build-essential).)
	@$(BIN)/python -c '$(HAS_HEADERS)' || \
		$(call fail,The ROS interfaces need Python.h: install Python's headers (apt install python3-dev).)
	@$(BIN)/python px4/generate.py $(PX4_RELEASE)
	@echo "Installing airforesight and ROS 2 into $(VENV), for PX4 $(PX4_RELEASE). This takes a minute or two."
	PX4_RELEASE=$(PX4_RELEASE) $(BIN)/pip install --quiet --editable ".[ros]"
	@echo $(PX4_RELEASE) > $@

$(VENV)/.gazebo-stamp: | $(BIN)/pip
	@[ -n "$(CONDA)" ] || $(call fail,Gazebo Harmonic is missing: install it or micromamba as docs/gazebo.md describes.)
	@echo "Installing Gazebo Harmonic from conda-forge into $(VENV). It takes 3 GB."
	$(CONDA) create --yes --quiet --override-channels -c conda-forge -p $(abspath $(VENV))/gazebo gz-sim8
	$(CONDA) create --yes --quiet --override-channels -c conda-forge -p $(abspath $(VENV))/gazebo-python \
		gz-transport14-python
	@touch $@

$(VENV)/.tools-stamp: pyproject.toml | $(VENV)/.package-stamp
	@echo "Installing PyTorch, TensorRT-RTX and the development tools into $(VENV)."
	@$(BIN)/python -c '$(LIST_TOOLS)' > $(VENV)/tools.txt
	$(BIN)/pip install --quiet --requirement $(VENV)/tools.txt
	@touch $@
