PYTHON ?= $(shell cat .python-version)
UV ?= .uv/bin/uv
BIN := .venv/bin
WEARLAB := $(BIN)/wearlab
SCALE ?= small
SEEDS ?= 1
TABLES := $(basename $(notdir $(wildcard experiments/tables/*.yaml)))

# A value reaches the shell as one word, whatever it holds. A leading ~/ is the home folder, as the user means it.
quote = '$(subst ','\'',$(1))'
path = $(call quote,$(if $(filter ~/%,$(firstword $(1))),$(HOME)$(subst ^~,,^$(1)),$(1)))
setting = $(if $(value $(1)),$(call quote,$(2)=$(value $(1))))
OVERRIDES = $(call setting,LAUNCHER,launcher) $(call setting,LOGGER,logger) $(call setting,PARTITION,launcher.partition) \
	$(call setting,ACCOUNT,launcher.account) $(call setting,GPUS,trainer.devices) $(call setting,MINUTES,launcher.minutes) $(ARGS)
OPTIONS = --scale $(call quote,$(SCALE)) $(if $(value DATA),--data $(call path,$(value DATA))) $(OVERRIDES)

# Beside an NVIDIA driver, uv picks the build of torch that fits it. Elsewhere, torch comes from the usual index.
TORCH_BACKEND ?= $(shell nvidia-smi -L 2>/dev/null | grep -q '^GPU' && echo auto)
INSTALL = $(UV) pip install --python $(BIN)/python --compile-bytecode $(addprefix --torch-backend=,$(TORCH_BACKEND))
OWN_UV = $(call quote,$(CURDIR)/.uv)
PARALLEL_LINK = $(shell $${CXX:-c++} --version 2>/dev/null | grep -q 'Free Software' && echo -flto=auto)

.DEFAULT_GOAL := help
.PHONY: help install demo test test-slow lint bench reproduce-table reproduce-tables tryon-model glasses-model results

help:
	@sed -n 's/^\([a-z%-]*\):.*## \(.*\)/\1|\2/p' Makefile | awk -F'|' '{printf "make %-20s%s\n", $$1, $$2}'

# Any python3 can fetch uv. It is run from another folder, where pyenv will not look for our .python-version.
.uv/bin/uv:
	cd / && { python3 -m venv $(OWN_UV) && $(OWN_UV)/bin/pip install --quiet uv \
		|| python3 -m pip install --quiet --upgrade --target $(OWN_UV) uv \
		|| { uv=$$(command -v uv) && mkdir -p $(OWN_UV)/bin && ln -sf "$$uv" $(OWN_UV)/bin/uv; } \
		|| { echo "Could not get uv. Install python3 with pip or venv, or uv itself, and try again." >&2; exit 1; }; }

# An environment that is new enough is kept, and with it whatever has been compiled.
.venv/core: pyproject.toml .python-version | $(UV)
	$(BIN)/python -c 'import sys; sys.exit(sys.version_info < (3, 14))' 2>/dev/null \
		|| $(UV) venv --clear --seed --python $(call quote,$(PYTHON)) .venv
	$(INSTALL) --editable .
	touch $@

# dlib compiles for minutes. It needs no windows or CUDA here, and GCC would link it on one core.
.venv/all: .venv/core | $(UV)
	DLIB_NO_GUI_SUPPORT=ON DLIB_USE_CUDA=OFF LDFLAGS="$$LDFLAGS $(PARALLEL_LINK)" $(INSTALL) --editable '.[dev]'
	touch $@

.venv/lint: .venv/core | $(UV)
	$(INSTALL) --editable '.[lint]'
	touch $@

# Apart from the rest, since every training command starts more slowly once transformers is installed.
.venv/teacher: .venv/core | $(UV)
	$(INSTALL) --editable '.[teacher]'
	touch $@

install: .venv/all ## Make .venv with everything, dlib included

demo: .venv/core ## Train both papers on built-in data, and leave a picture and two toy models in demo/
	$(WEARLAB) demo

test: .venv/all ## The quick tests
	$(BIN)/pytest -q -n 2 --dist loadfile --no-loadscope-reorder -m 'not slow' $(ARGS)

test-slow: .venv/all ## Whole tables, paper-size steps, installs, clusters and kill trials
	$(BIN)/pytest -q -m slow $(ARGS)

lint: .venv/lint ## ruff, mypy and the import rules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/all ## [DATA=DIR] [ARGS="GROUP …"]: time everything against its target, and write bench.json
	$(BIN)/python -m benchmarks $(if $(value DATA),--data $(call path,$(value DATA))) $(ARGS)

reproduce-table: .venv/core ## TABLE=NAME [DATA=DIR] [SCALE=small] [SEEDS=1] [LAUNCHER=…] [LOGGER=…] [ARGS=…]
	$(if $(TABLE),,$(error Give TABLE=NAME, one of: $(TABLES)))
	$(WEARLAB) table $(call quote,$(TABLE)) --seeds $(call quote,$(SEEDS)) $(OPTIONS)

reproduce-table-%: .venv/core ## The same, with the table's name in place of %
	$(WEARLAB) table $* --seeds $(call quote,$(SEEDS)) $(OPTIONS)

reproduce-tables: ## Every table; one that fails does not stop the others
	$(MAKE) --keep-going $(addprefix reproduce-table-,$(TABLES))

tryon-model: ## DATA=DIR OUT=FILE [ANNOTATOR=FILE]: from VITON-HD or plain photos to a try-on model file
tryon-model: NEEDS = .venv/teacher
tryon-model: GET = VITON-HD from https://github.com/shadow2496/VITON-HD
glasses-model: ## DATA=DIR OUT=FILE: from CelebA or plain photos to a glasses model file
glasses-model: NEEDS = install
glasses-model: GET = CelebA (aligned photos, attributes, identities) from https://mmlab.ie.cuhk.edu.hk/projects/CelebA.html
tryon-model glasses-model: %-model:
	$(if $(value DATA),,$(error Give DATA=DIR. Download $(GET)))
	$(MAKE) --no-print-directory $(NEEDS)
	$(WEARLAB) recipe $* --out $(call path,$(or $(value OUT),$*.safetensors)) \
		$(if $(value ANNOTATOR),--annotator $(call path,$(value ANNOTATOR))) $(OPTIONS)

results: .venv/core ## [FROM="FOLDER …"]: record these tables, or runs' curves, and rewrite docs/results.md
	$(BIN)/python -m wearlab.suite.tables.results $(FROM)
