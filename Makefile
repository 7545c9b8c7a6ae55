# Any Python 3 that can make a virtual environment. It only installs uv, which finds or downloads .python-version.
PYTHON ?= python3
UV ?= .venv-uv/bin/uv
BIN := .venv/bin
PYTHON_VERSION := $(shell cat .python-version)
# `make demo DATA=file.csv FLAGS=--label_names=real,fake` runs the demo on your own labelled articles.
DATA ?=
FLAGS ?=
export DATA

.PHONY: demo test lock

# Each demo gets its own run directory, so that one on other data is never refused as a different run.
demo: .venv/installed
	$(BIN)/fnf predict "$${DATA:-examples/articles.csv}" $(filter --text_column=% --sheet=% --encoding=%,$(FLAGS))
	@run="runs/demo-$$(date +%Y%m%d-%H%M%S)"; set -ex; \
	$(BIN)/fnf finetune --data="$${DATA:-examples/sample.csv}" --output_dir=$$run $(FLAGS); \
	$(BIN)/fnf predict --model=$$run examples/articles.csv

test: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses=2 --dist=loadgroup

lock: | $(filter .venv-uv/%,$(UV))
	$(UV) pip compile setup.py --extra dev --universal --python-version $(PYTHON_VERSION) --upgrade --no-header \
		--no-annotate --quiet --output-file requirements.lock

# Runs outside the checkout: inside it, pyenv's python3 fails unless pyenv has the version in .python-version.
.venv-uv/bin/uv:
	python=$$(command -v $(PYTHON)) && case $$python in /*) ;; *) python="$(CURDIR)/$$python" ;; esac && \
		cd / && "$$python" -m venv "$(CURDIR)/.venv-uv"
	.venv-uv/bin/python -m pip install --quiet uv

.venv/installed: setup.py requirements.lock .python-version | $(filter .venv-uv/%,$(UV))
	$(UV) venv --quiet --clear --python $(PYTHON_VERSION) .venv
	$(UV) pip install --quiet --python $(BIN)/python --requirements requirements.lock --editable .
	touch $@
