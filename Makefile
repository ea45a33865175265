# The newest Python that ROS 2 has wheels for, if it is installed.
PYTHON ?= $(or $(shell command -v python$(file < .python-version)),python3)
BIN := .venv/bin
READY := .venv/.splatscout-ready

# The environment brings its own ROS 2, which must not mix with one that the shell has sourced.
ifdef ROS_DISTRO
unexport AMENT_PREFIX_PATH CMAKE_PREFIX_PATH LD_LIBRARY_PATH PYTHONPATH RMW_IMPLEMENTATION
endif

# The query reaches the command through the environment, so neither make nor the shell interprets it.
unexport QUERY
export SPLATSCOUT_QUERY := $(value QUERY)
MAKEOVERRIDES :=

.PHONY: demo setup test lint

demo: $(READY)
	@$(BIN)/splatscout demo $${SPLATSCOUT_QUERY:+-- "$$SPLATSCOUT_QUERY"}

setup: $(READY)

test: lint
	$(BIN)/pytest

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

$(READY): setup.py requirements.txt constraints.txt $(wildcard splatscout_msgs/*/*.*) | $(BIN)/pip
	@echo "Installing PyTorch and ROS 2 into .venv and compiling the messages. This takes a few minutes, once."
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[ros,datasets,providers,dev]"
	@touch $@
