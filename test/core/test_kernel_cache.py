import os
import shutil
import subprocess
import sys
from pathlib import Path

import ped_tracker_ros

PROBE = """
import numpy as np
from ped_tracker_ros.core.boxes import usable
print(usable(np.full((1, 8), 50.0))[0], len(usable.stats.cache_hits))
"""


def probe(source, cache):
    variables = {
        "PYTHONPATH": str(source),
        "PEDEVAL_CACHE_DIR": str(cache),
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    return subprocess.check_output(
        [sys.executable, "-c", PROBE], env=os.environ | variables, text=True
    ).split()


def test_the_cache_is_outside_the_install_and_notices_an_edit_in_another_file(tmp_path):
    package = tmp_path / "source/ped_tracker_ros"
    shutil.copytree(
        Path(ped_tracker_ros.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )
    files = set(package.rglob("*"))
    assert probe(package.parent, tmp_path / "cache") == ["True", "0"]
    assert probe(package.parent, tmp_path / "cache") == ["True", "1"]
    limits = package / "limits.py"
    limits.write_text(limits.read_text().replace("MAX_BOX_SIZE_M = 100.0", "MAX_BOX_SIZE_M = 10.0"))
    assert probe(package.parent, tmp_path / "cache") == ["False", "0"]
    assert probe(package.parent, limits / "not a folder") == ["False", "0"]
    assert set(package.rglob("*")) == files
