"""A kernel of a user's own package, imported again and again as a new process would."""

import importlib
import subprocess
import sys

import numpy as np
import pytest

from ped_tracker_ros.core.fingerprint import fingerprint
from ped_tracker_ros.core.jit import is_compiled, kernel

FILES = {
    "main.py": """
from pathlib import Path
from ped_tracker_ros.core.jit import kernel
import mine.constants
from .stages import stage
FROM_A_FILE = int(Path(__file__).with_name("number.txt").read_text())
@kernel
def total():
    return stage() + mine.constants.TABLE[1] + FROM_A_FILE
""",
    "stages.py": "from ped_tracker_ros.core.jit import subkernel\n"
    "@subkernel\ndef stage():\n    return 100\n",
    "constants.py": "import numpy as np\nTABLE = np.array([0, 10])\n",
    "number.txt": "1",
}


class Package:
    def __init__(self, folder):
        self.folder = folder
        self.cache = folder.parent / "cache"
        folder.mkdir()
        for name, text in FILES.items():
            (folder / name).write_text(text)

    def edit(self, name, old, new):
        (self.folder / name).write_text((self.folder / name).read_text().replace(old, new))

    def forget(self):
        for name in [name for name in sys.modules if name.partition(".")[0] == "mine"]:
            del sys.modules[name]

    def load(self):
        self.forget()
        return importlib.import_module("mine.main")

    def run(self):
        """The result, and whether it came from the cache."""
        total = self.load().total
        return total(), bool(total.stats.cache_hits)


@pytest.fixture
def mine(tmp_path, monkeypatch):
    package = Package(tmp_path / "mine")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("PEDEVAL_CACHE_DIR", str(package.cache))
    yield package
    package.forget()


def test_an_edit_is_noticed_wherever_it_is_made(mine):
    assert [mine.run(), mine.run()] == [(111, False), (111, True)]
    mine.edit("stages.py", "100", "200")
    assert mine.run() == (211, False)
    mine.edit("constants.py", "10", "20")
    assert mine.run() == (221, False)
    mine.edit("number.txt", "1", "2")
    assert mine.run() == (222, False)
    mine.edit("main.py", "@kernel", "# A comment.\n@kernel")
    assert mine.run() == (222, True)
    assert {path.name for path in mine.folder.iterdir()} == FILES.keys()


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content[:500] + bytes(1000) + content[1500:],
    ],
    ids=["empty", "truncated", "zeroed"],
)
def test_a_damaged_cache_heals(mine, damage):
    mine.run()
    assert is_compiled(mine.load())
    for path in mine.cache.glob("*/*/*"):
        path.write_bytes(damage(path.read_bytes()))
    assert not is_compiled(mine.load())
    assert [mine.run(), mine.run()] == [(111, False), (111, True)]


@pytest.mark.parametrize(
    ("body", "needs_compiler"),
    [("return int(np.arange(15).sum()) - 5", False), ("return {'a': 1, 'b': 100}['b']", True)],
    ids=["arrays", "hashed text"],
)
def test_a_new_process_runs_kept_code_without_the_compiler(mine, body, needs_compiler):
    mine.edit("stages.py", "return 100", f"{body}\nimport numpy as np")
    mine.run()
    script = "import mine.main, numba.core.runtime as r; print(mine.main.total(), r.rtsys._init)"
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=mine.folder.parent)
    assert printed.split() == [b"111", str(needs_compiler).encode()]


def test_a_cache_that_cannot_be_written_costs_only_time(mine):
    mine.cache.write_text("not a folder")
    assert [mine.run(), mine.run()] == [(111, False), (111, False)]


def test_a_kernel_that_calls_code_of_unknown_origin_is_not_kept(mine):
    mine.edit("stages.py", "ped_tracker_ros.core.jit import", "numba import njit as")
    assert [mine.run(), mine.run()] == [(111, False), (111, False)]


def test_code_that_froze_an_earlier_value_is_not_kept(mine):
    mine.edit("stages.py", "return 100", "return VALUE\nVALUE = 100")
    first = mine.load()
    sys.modules["mine.stages"].stage.compile(())
    sys.modules["mine.stages"].VALUE = 200
    assert first.total() == 111
    mine.edit("stages.py", "100", "200")
    assert mine.run() == (211, False)


def test_closures_and_argument_types_get_their_own_code(mine):
    def scaled_by(factor):
        return kernel(lambda rows: factor * rows[0].a)

    first = np.array([(1, 2)], [("a", int), ("b", int)])
    second = np.array([(1, 2)], [("b", int), ("a", int)])
    assert [scaled_by(3)(first), scaled_by(5)(first), scaled_by(5)(second)] == [3, 5, 10]


def test_every_kernel_of_ours_can_be_cached():
    importlib.import_module("tracker_eval_ros.protocol.scoring")
    registry = importlib.import_module("ped_tracker_ros.trackers.registry")
    for name in registry.BUILT_IN:
        registry.tracker_type(name)
    ours = [module for name, module in sys.modules.items() if "_ros." in name]
    members = [each for module in ours for each in vars(module).values()]
    kernels = {each for each in members if getattr(type(each), "is_kernel", False)}
    assert len(set(map(fingerprint, kernels))) == len(kernels) > 100
