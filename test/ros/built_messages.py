"""A message package that is built for the tests, in the way that `interfaces/` is built.

It holds people_msgs' own two types and a made-up one, as a second package would double the wait.
"""

import ctypes
import hashlib
import importlib
import json
import subprocess
import sys
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import pytest

BUILDER = Path(__file__).parents[2] / "scripts/build_messages.py"
PACKAGE = "people_msgs"
MESSAGES = {
    "Person": "string name\ngeometry_msgs/Point position\ngeometry_msgs/Point velocity\n"
    "float64 reliability\nstring[] tagnames\nstring[] tags",
    "People": "std_msgs/Header header\nPerson[] people",
    "Sighting": "uint8 percent\nstring<=8 kind\nint32[3] millimetres\nuint16 number",
    "Sightings": "std_msgs/Header header\nbool[] flags\nSighting[<=50] found",
}


@pytest.fixture(scope="session")
def built_folder(pytestconfig):
    key = repr(
        (MESSAGES, sys.version, [each.version for each in metadata.distributions(name="rclpy")])
    )
    cache = pytestconfig.cache.mkdir("built_messages")
    folder = cache / hashlib.sha256(key.encode()).hexdigest()[:12]
    if not folder.exists():
        request = json.dumps({f"{PACKAGE}/msg/{name}": text for name, text in MESSAGES.items()})
        subprocess.run([sys.executable, BUILDER, folder], input=request.encode(), check=True)
    return folder


@pytest.fixture
def built(built_folder, monkeypatch):
    """The package's `msg` module. The nodes that a test starts can import it too."""
    libraries = built_folder / "ros_pedeval_interfaces.libs"
    monkeypatch.syspath_prepend(built_folder)
    monkeypatch.setenv("PYTHONPATH", str(built_folder), prepend=":")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(libraries), prepend=":")
    # This process has read its library path already. Each round loads what the last made possible.
    for path in sorted(libraries.iterdir()) * 3:
        with suppress(OSError):
            ctypes.CDLL(str(path))
    return importlib.import_module(f"{PACKAGE}.msg")
