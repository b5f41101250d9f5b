# Settings, given as in `make reproduce PROFILE=smoke`. See `make help`.
SETTINGS := PROFILE DATA ABNORMAL RETRAIN SEED OUT NOTEBOOKS MODEL ATLAS SCHEDULER BENCH LAB
$(foreach name,$(SETTINGS),$(eval export $(name) =))

VENV := .venv
ENVIRONMENT := environment.yml
# Old versions of make run `command` without a shell, unless the line redirects something.
found = $(firstword $(foreach tool,$(1),$(shell command -v $(tool) 2>/dev/null)))
# ONNX Runtime has no build for a later Python yet.
SUITABLE := -c 'import sys; sys.exit(sys.version_info[:2] != (3, 14))' 2>/dev/null
PYTHON = $(firstword $(foreach name,python3 python3.14,$(shell \
	$(name) $(SUITABLE) && echo $(name))) python3)
CONDA := $(call found,micromamba mamba conda)
BIN := $(VENV)/bin
READY := $(VENV)/.ready

GIVEN := $(foreach name,$(.VARIABLES),$(if $(findstring command,$(origin $(name))),$(name)))
UNKNOWN := $(filter-out $(SETTINGS) VENV ENVIRONMENT PYTHON CONDA TIDE_% -%,$(GIVEN))
ifneq ($(strip $(UNKNOWN)),)
$(error Unknown setting $(strip $(UNKNOWN)). The settings are $(SETTINGS))
endif

.PHONY: help reproduce lab serve figures publish lint test test-slow bench clean

help: ## List these commands
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-10s %s\n", $$1, $$2 }' Makefile
	@echo
	@echo "  PROFILE=smoke|laptop|paper  DATA=path  ABNORMAL=class,class"
	@echo "  RETRAIN=name,name|all       OUT=folder NOTEBOOKS='auc turing'"
	@echo "  MODEL=folder ATLAS=folder   SCHEDULER=address  BENCH='reading atlas'"
	@echo "  LAB='--port 8890 --no-browser'  SEED=number"

reproduce: $(READY) ## Run the notebooks and write report.html
	@$(BIN)/tide reproduce --profile "$$PROFILE" --data "$$DATA" --abnormal "$$ABNORMAL" \
		--retrain "$$RETRAIN" --out "$$OUT" --scheduler "$$SCHEDULER" \
		--seed "$${SEED:-0}" $$NOTEBOOKS

lab: $(READY) ## Open JupyterLab on ignored copies of the notebooks
	@TIDE_PROFILE="$${PROFILE:-$${TIDE_PROFILE:-laptop}}" $(BIN)/tide lab $$LAB

serve: $(READY) ## Open the page that draws images and searches an atlas
	@$(BIN)/tide serve $${MODEL:+--model "$$MODEL"} $${ATLAS:+--atlas "$$ATLAS"}

figures: $(READY) ## Redraw figures/ from the committed records
	@$(BIN)/tide figures

publish: $(READY) ## Merge finished runs into figures/ and the committed notebooks
	@$(BIN)/tide publish $${OUT:+"$$OUT"}

lint: $(READY) ## Run ruff and mypy
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test: lint ## Lint, run the tests, and validate the notebooks; needs no data
	$(BIN)/pytest -q --nbval --nbval-current-env tests notebooks

test-slow: $(READY) ## Test on real frames (set TIDE_DATA) and pretrained weights, and in Chromium
	$(BIN)/pytest -q -m slow

bench: $(READY) ## Time each feature, beside its peers; needs an idle machine
	@$(BIN)/python -m benchmarks $$BENCH

clean: ## Remove the tools' caches; results and the environment stay
	rm -rf .hypothesis .mypy_cache .pytest_cache .ruff_cache

# Our own environment is replaced if its Python cannot run tide. One that the user names never is.
$(READY): environment.yml pyproject.toml
	@if [ -e $(VENV)/pyvenv.cfg -o -e $(VENV)/conda-meta ] && \
		! $(BIN)/python $(SUITABLE); then \
		[ "$(VENV)" = .venv ] || { echo "$(VENV) lacks Python 3.14. Name a new VENV." >&2; exit 1; }; \
		rm -rf .venv; fi
	@set -e; if [ -n "$(CONDA)" ] && [ ! -e $(VENV)/pyvenv.cfg ]; then \
		CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$(CONDA)" env \
			$$([ -e $(VENV)/conda-meta ] && echo update || echo create) \
			--prefix "$(abspath $(VENV))" --file $(ENVIRONMENT); \
	elif [ -e $(VENV)/pyvenv.cfg ] || $(PYTHON) $(SUITABLE); then \
		$(BIN)/python -m pip --version >/dev/null 2>&1 || $(PYTHON) -m venv $(VENV); \
		$(BIN)/python -m pip install --editable ".[dev]"; \
	else \
		echo "tide needs Python 3.14, and found $$($(PYTHON) --version 2>&1)." \
			"Install it or micromamba, or name one: make PYTHON=/path/to/python3" >&2; exit 1; \
	fi
	@touch $@
