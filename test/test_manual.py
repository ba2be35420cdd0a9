"""The manual is true: its commands and programs run, and its links lead somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import pytest
import yaml

from bag_writing import tape_of
from scenes import pedeval, small_recording
from tracker_eval_ros.cli import demo
from tracker_eval_ros.cli.main import COMMANDS, parse
from tracker_eval_ros.recordings.jrdb_writer import write_jrdb_folder

pytestmark = pytest.mark.dev_tools

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
# These need a robot, a cluster, a browser, JRDB or an authors' checkout. Other tests bring theirs.
ONLY_PARSED = re.compile(r"^monitor|confirmed\.csv|--scheduler|jrdb-submission|\w@\w")
# What the manual supposes its reader to have, and what stands in for it.
STAND_INS = {
    "folder": ["DATA", "train"],
    "bag": ["walk"],
    "unlabelled": ["my_unlabelled_bag"],
    "bags": ["bags/", "my_bags"],
    "run": ["RUN", "BEFORE", "AFTER", "laptop", "jetson", "results/live"],
    "bag/bag.mcap": ["other.mcap"],
    "limits.yaml": ["requirements.yaml"],
    "node.yaml": ["theirs.yaml"],
}


def blocks(page, *languages):
    return [text for language, text in BLOCK.findall(page.read_text()) if language in languages]


def commands(page):
    """The words after each `pedeval`, and whether that starts its line."""
    for block in blocks(page, "sh", "bash", "text", ""):
        for line in block.replace("\\\n", " ").splitlines():
            if found := re.search(rf"(?<![\w/-])pedeval ((?:{'|'.join(COMMANDS)})\b.*)", line):
                words = shlex.split(found[1].partition("&&")[0], comments=True)
                yield words, not line[: found.start()].strip(" $")
            else:
                assert not re.match(r"\s*pedeval \w", line), f"no such command: {line}"


def pages_with(find):
    return pytest.mark.parametrize("page", [*filter(find, PAGES)], ids=lambda page: page.name)


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    folder, recording = tmp_path_factory.mktemp("stand-ins"), small_recording(30)
    write_jrdb_folder(recording, folder / "folder")
    hall = recording.sequences[0]
    tape = tape_of(hall).add_boxes("/mine/tracks", hall.stamps, hall.labels, ids=True)
    tape.write(folder / "bag")
    tape_of(small_recording(450).sequences[0], labels=False).write(folder / "unlabelled")
    assert pedeval("convert", folder / "folder", folder / "bags") == 0
    trackers = "pedreftrack,holdtrack,a=cbmot,b=ab3dmot,robot=cbmot"
    assert pedeval("run", folder / "bags", "--trackers", trackers, "--out", folder / "run") == 0
    (folder / "limits.yaml").write_text("limits: {hota: {min: 1%}}")
    command = shlex.join([sys.executable, str(ROOT / "test/ros/outside_tracker.py")])
    node = {"tracker": "node", "input_topic": "/their/in", "output_topic": "/their/out"}
    (folder / "node.yaml").write_text(yaml.safe_dump({**node, "command": command}))
    return {name: folder / source for source, names in STAND_INS.items() for name in names}


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """An empty working folder with the checkout's examples, and a demo of a few frames."""
    for name in ("config", "examples"):
        shutil.copytree(ROOT / name, tmp_path / name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    name, crowd = next(iter(demo.CROWDS.items()))
    monkeypatch.setattr(demo, "CROWDS", {name: replace(crowd, frames=30)})
    monkeypatch.setattr(demo, "TRACKERS", demo.TRACKERS[:1])


def provide(words, stand_ins):
    out = words[words.index("--out") + 1] if "--out" in words else None
    if out == "RUN":  # stands for any new folder
        shutil.rmtree(out, ignore_errors=True)
    for name in (part for word in words if word != out for part in re.split("[=,:]", word)):
        if name in stand_ins and not os.path.exists(name):
            (shutil.copytree if stand_ins[name].is_dir() else shutil.copy)(stand_ins[name], name)


def shortened(words):
    """Later options win, so these only cut the work down to a test's size and machine."""
    arguments, more = parse(words)[1], []
    if words[0] == "tune":
        more += ["--trials", 4]
    if words[0] == "stress" and arguments.data is None:
        more += ["--max-people", 5, "--frames", 20]
    if "--core" in words:
        more += ["--core", min(os.sched_getaffinity(0))]
    if getattr(arguments, "ros", False) and not arguments.trackers:
        more += ["--trackers", "pedreftrack"]
    return [*words, *more]


@pytest.mark.ros
@pytest.mark.usefixtures("checkout")
@pages_with(lambda page: any(commands(page)))
def test_the_commands_run_in_the_order_given(page, stand_ins):
    for words, starts_line in commands(page):
        words, output = (words[:-2], words[-1]) if words[-2:-1] == [">"] else (words, os.devnull)
        parse(words)
        if starts_line and not ONLY_PARSED.search(" ".join(words)):
            provide(words, stand_ins)
            with open(output, "w") as file, redirect_stdout(file):
                assert pedeval(*shortened(words)) == 0, shlex.join(words)


@pytest.mark.usefixtures("checkout")
@pages_with(lambda page: blocks(page, "python"))
def test_python_is_a_program_that_runs_or_part_of_an_example(page):
    examples = "".join(file.read_text() for file in ROOT.glob("examples/*.py"))
    for block in blocks(page, "python"):
        if block.startswith(("import ", "from ")):
            exec(compile(block, page.name, "exec"), {"__name__": "__main__"})
        else:
            assert block in examples


@pytest.mark.ros
def test_the_reference_is_what_the_declarations_give():
    written = subprocess.check_output([sys.executable, ROOT / "scripts/reference.py"], text=True)
    assert (ROOT / "docs/reference.md").read_text() == written


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_relative_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", BLOCK.sub("", page.read_text())):
            path, _, anchor = unquote(link).partition("#")
            target = (page.parent / path).resolve() if path else page
            found = target.exists() and target.is_relative_to(ROOT.resolve())
            if not found or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert not broken
