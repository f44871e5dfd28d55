PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: reports test lint lab notebooks bench constraints

reports: $(READY)  ## Run every notebook on the bundled data and print the index's path
	$(BIN)/xnorm report $(ARGS)

test: $(READY)  ## Run the tests, and compare the notebooks with their stored outputs
	$(BIN)/pytest -q -n 2 --dist loadscope --nbval --nbval-current-env notebooks tests xnorm

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

lab: $(READY)
	$(BIN)/jupyter lab notebooks

notebooks: $(READY)  ## Store fresh outputs in the notebooks: make notebooks ONLY=01
	TQDM_DISABLE=1 $(BIN)/jupyter nbconvert --execute --inplace --ExecutePreprocessor.record_timing=False notebooks/$(ONLY)*.ipynb

bench: $(READY) .venv-peers/.installed  ## Time xnorm beside its peers
	$(BIN)/python benchmarks/normalizers.py --peers .venv-peers/bin/python
	for name in reading gene_scores classifiers sweeps interfaces; do $(BIN)/python benchmarks/$$name.py || exit; done

constraints: $(READY)  ## Pin today's versions
	$(BIN)/pip install -q uv
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --extra lab --extra dev --extra dask \
		--no-header --no-annotate pyproject.toml -o constraints.txt

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e ".[lab,dev,dask]"
	touch $@

.venv-peers/.installed:
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install -q qnorm==1.0.0 scanpy==1.11.5 inmoose==0.9.1
	touch $@
