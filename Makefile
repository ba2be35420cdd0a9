.PHONY: demo test benchmark
# A new folder each time, as a run never overwrites another.
OUT ?= results/demo-$(shell date +%Y%m%d-%H%M%S)
ACTIVATE = . .venv/bin/activate &&

demo:
	@scripts/install.sh run
	$(ACTIVATE) pedeval demo --out "$(OUT)"

test:
	@scripts/install.sh test
	$(ACTIVATE) ruff check . && ruff format --check . && mypy
	$(ACTIVATE) pytest -n 2 --dist loadfile
	@scripts/test_on_humble_stack.sh

benchmark:
	@scripts/install.sh benchmark
	$(ACTIVATE) python benchmarks/all.py $(ARGS)
