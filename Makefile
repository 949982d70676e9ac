PYTHON ?= python3
INSTALL = -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: run test lint docs bench train

run: .venv/.installed
	@exec .venv/bin/segmentd serve $(ARGS)

test: .venv/.installed-dev
	.venv/bin/pytest $(ARGS)

lint: .venv/.installed-dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

docs: .venv/.installed
	.venv/bin/python docs/reference.py > docs/reference.md

bench: .venv-bench/.installed
	.venv-bench/bin/python -m benchmarks $(ARGS)

train: .venv/.installed-train
	$(if $(MODEL),,$(error name a module of training/, as in make train MODEL=NAME ARGS='--data FOLDER'))
	.venv/bin/python -m training.$(MODEL) $(ARGS)

.venv/.installed: pyproject.toml constraints.txt
	@echo "Installing segmentd into .venv"
	@$(PYTHON) -m venv .venv
	@.venv/bin/python $(INSTALL) --editable .
	@touch $@

.venv/.installed-dev: .venv/.installed
	.venv/bin/python $(INSTALL) --editable '.[dev]'
	@touch $@

.venv/.installed-train: .venv/.installed
	.venv/bin/python $(INSTALL) --editable '.[train]'
	@touch $@

# The rivals get an environment of their own, since OpenCV's contrib build overwrites the plain one.
# fast-slic builds from source, against this NumPy.
.venv-bench/.installed: pyproject.toml constraints.txt benchmarks/rivals.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/python $(INSTALL) --editable . cython setuptools wheel
	.venv-bench/bin/python $(INSTALL) --no-build-isolation --requirement benchmarks/rivals.txt
	.venv-bench/bin/python $(INSTALL) --force-reinstall --no-deps opencv-contrib-python-headless==5.1.0.95
	@touch $@
