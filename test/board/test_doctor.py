import json
import subprocess
import sys

import pytest

from board.jetson import THERMAL
from scenes import pedeval
from tracker_eval_ros.board.fitness import check_board, check_ros, ros_install_step


def findings():
    return {each.subject: each for each in check_board()}


def test_it_says_how_to_mend_a_jetson(jetson):
    assert findings()["board"].fact == "NVIDIA Jetson Orin Nano Developer Kit, L4T 36.4.3"
    assert findings()["power mode"].remedy.endswith("-m ID (0 is 15W, 2 is MAXN_SUPER)")
    assert findings()["clocks"].remedy == "sudo jetson_clocks"
    (jetson / "var/lib/nvpmodel/status").write_text("pmode:0002")
    assert (findings()["power mode"].verdict, findings()["heat"].verdict) == ("ok", "ok")


@pytest.mark.ros
def test_a_throttled_board_is_unfit(jetson, capsys):
    (jetson / f"{THERMAL}/cooling_device0/cur_state").write_text("1")
    assert pedeval("doctor") == 1
    lines = [line.split()[:2] for line in capsys.readouterr().out.splitlines()]
    assert [line for line in lines if line[:1] == ["fail"]] == [["fail", "heat"]]
    assert ["ok", "messages"] in lines


@pytest.mark.ros
@pytest.mark.parametrize(
    ("broken", "remedy"),
    [("vision_msgs", "sudo apt install ros-jazzy-vision-msgs"), ("rclpy", "source /opt/ros/")],
)
def test_a_package_that_does_not_load_is_named(tmp_path, monkeypatch, broken, remedy):
    (tmp_path / f"{broken}.py").write_text("raise ImportError('no such library')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    monkeypatch.setenv("ROS_DISTRO", "jazzy")
    *_, last = check_ros()
    assert last.verdict == "fail"
    assert last.remedy.startswith(remedy)


@pytest.mark.parametrize(
    ("origin", "source"),
    [
        ({"vcs_info": {"vcs": "git", "commit_id": "abc"}}, "git+file:///a%20b@abc"),
        ({"dir_info": {}}, "file:///a%20b"),
        ({"archive_info": {}}, "git+REPOSITORY_URL"),
    ],
)
def test_the_install_step_names_where_this_copy_came_from(tmp_path, monkeypatch, origin, source):
    (record := tmp_path / "tracker_eval_ros-9.dist-info").mkdir()
    (record / "direct_url.json").write_text(json.dumps({"url": "file:///a%20b", **origin}))
    monkeypatch.syspath_prepend(tmp_path)
    step = f"pip install 'tracker_eval_ros[ros]' '{source}#subdirectory=interfaces'"
    assert ros_install_step() == step


@pytest.mark.parametrize(
    ("folder", "words"), [("new", "not compiled yet"), ("file/x", "cannot be")]
)
def test_a_cold_or_unwritable_kernel_cache(tmp_path, monkeypatch, folder, words):
    (tmp_path / "file").touch()
    monkeypatch.setenv("PEDEVAL_CACHE_DIR", str(tmp_path / folder))
    script = "from tracker_eval_ros.board.fitness import *; print(check_kernel_cache().fact)"
    assert words in subprocess.check_output([sys.executable, "-c", script], text=True)
