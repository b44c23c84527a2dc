PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
DEV_INSTALLED := .venv/.dev-installed
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal
LONG_TESTS := browser or cluster or slow or weights

.PHONY: run test test-long lint speed entries findings sketches docs site images constraints

run: $(INSTALLED)
	@$(BIN)/bench run --suite quick --domain dynamics \
		--model timesfm --model context-nvar --model parrot --model nvar
	@echo
	@echo "That was the quick suite. For the scores to cite, run the core suite:"
	@echo "  $(BIN)/bench run --model timesfm --domain dynamics --level attractor"

test: $(DEV_INSTALLED)
	$(PYTEST) -m 'not ($(LONG_TESTS))'

test-long: $(DEV_INSTALLED)
	$(PYTEST) -m '$(LONG_TESTS)'

lint: $(DEV_INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict bench adapters scripts
	$(BIN)/lint-imports

speed: $(DEV_INSTALLED)
	set -e; for name in pretrained study trajectories decoding training workers commands scaling \
		commitments isolation tolerances leaderboard cost embeddings corpus corpus_twins exchange; \
		do $(BIN)/python tests/benchmarks/$$name.py; done

# Submits the missing results of built-in models, as in: make entries WITH='--device cuda timesfm'
entries: $(INSTALLED)
	$(BIN)/python scripts/submit_builtin_models.py $(WITH)

# Checks the README's findings, as in: make findings WITH=--skip-seed
findings: $(INSTALLED)
	$(BIN)/python scripts/check_findings.py $(WITH)

# The task previews of the site. Requires BENCH_DATA.
sketches: $(INSTALLED)
	$(BIN)/python -c 'from bench.reporting.task_previews import write_task_previews as write; write()'

docs: $(DEV_INSTALLED)
	$(BIN)/mkdocs build

site: $(DEV_INSTALLED)
	$(BIN)/bench site --docs-url docs/index.html
	$(BIN)/mkdocs build --site-dir site/docs

images: $(DEV_INSTALLED)
	$(BIN)/python scripts/render_images.py

# Pins the installed versions.
constraints:
	$(BIN)/pip freeze --exclude-editable > constraints.txt

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is required: make PYTHON=python3.11")'
	@echo "Installing into .venv. The first time, this downloads PyTorch and takes a few minutes."
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	@touch $@

$(DEV_INSTALLED): $(INSTALLED)
	@echo "Installing the development tools."
	@$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@
