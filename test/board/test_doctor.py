import json
import os
import platform
import shutil
import subprocess
from importlib import metadata

import pytest

from board.jetson import RAILS, THERMAL, make_thor
from ped_tracker_ros.core.kernel_cache import cache_root
from ped_tracker_ros.trackers.registry import create
from scenes import PEDEVAL, pedeval
from tracker_eval_ros.board.fitness import (
    check_board,
    check_kernel_cache,
    check_libraries,
    check_ros,
    ros_install_step,
)


def findings():
    return {each.subject: each for each in check_board()}


def test_it_says_how_to_mend_a_jetson(jetson):
    assert findings()["board"].fact == "NVIDIA Jetson Orin Nano Developer Kit, L4T 36.4.3"
    assert findings()["power mode"].remedy.endswith("-m ID (0 is 15W, 2 is MAXN_SUPER)")
    assert findings()["clocks"].remedy == "sudo jetson_clocks"
    (jetson / "var/lib/nvpmodel/status").write_text("pmode:0002")
    assert (findings()["power mode"].verdict, findings()["heat"].verdict) == ("ok", "ok")


def test_permissions_are_blamed_only_for_rails_that_cannot_be_read(jetson):
    make_thor(jetson)
    assert findings()["power"][1:] == ("ok", "28.0 W", "")
    shutil.rmtree(jetson / "sys/bus/i2c/drivers/ina238")
    (jetson / RAILS / "in1_label").write_text("VDD_NEW")
    assert "(VDD_NEW, VDD_CPU_SOC_MSS, VIN_SYS_5V0) give no total" in findings()["power"].fact
    assert findings()["power"].remedy == ""
    (jetson / RAILS / "curr1_input").unlink()
    (jetson / RAILS / "curr1_input").mkdir()  # root could read a file, whatever its permissions
    assert findings()["power"].remedy.startswith("sudo chmod a+r /sys/bus/i2c/drivers/ina*/")


def test_an_old_library_of_the_system_is_named_even_when_asked_to_compile(tmp_path, monkeypatch):
    (tmp_path / "numba.py").write_text("import coverage; coverage.types")
    (tmp_path / "coverage.py").touch()
    (record := tmp_path / "coverage-7.4.4.dist-info").mkdir()
    (record / "METADATA").write_text("Name: coverage\nVersion: 7.4.4\n")
    (record / "top_level.txt").write_text("coverage")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    done = subprocess.run([*PEDEVAL, "doctor", "--compile"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "")
    assert "pip install --upgrade coverage  # to hide the system's 7.4.4" in done.stdout


def test_an_llvmlite_that_aborts_on_the_robot_is_unfit(monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    monkeypatch.setattr(metadata, "version", lambda name: "0.40.1")
    finding = check_libraries()
    assert finding.verdict == "fail"
    assert "pip install -r requirements/" in finding.remedy


def test_a_sourced_ros_beside_the_wheels_is_unfit(tmp_path, monkeypatch):
    (tmp_path / "ros_wheels_bootstrapper.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("AMENT_PREFIX_PATH", "/opt/ros/humble")
    monkeypatch.setenv("ROS_DISTRO", "humble")
    (finding,) = check_ros()
    assert finding.verdict == "fail"
    assert finding.fact.startswith("humble is sourced, but this Python has a ROS of its own")


@pytest.mark.ros
def test_a_throttled_board_is_unfit(jetson, capsys):
    (jetson / f"{THERMAL}/cooling_device0/cur_state").write_text("1")
    assert pedeval("doctor", "--compile") == 1
    lines = [line.split()[:2] for line in capsys.readouterr().out.splitlines()]
    assert [line for line in lines if line[:1] == ["fail"]] == [["fail", "heat"]]
    assert ["ok", "messages"] in lines
    assert ["ok", "kernels"] in lines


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
        (
            {"vcs_info": {"vcs": "git", "commit_id": "abc"}},
            "'git+file:///a%20b@abc#subdirectory=interfaces'",
        ),
        ({"dir_info": {}}, "'file:///a%20b#subdirectory=interfaces'"),
        ({"archive_info": {}}, "./interfaces  # in a checkout of this project"),
    ],
)
def test_the_install_step_names_where_this_copy_came_from(tmp_path, monkeypatch, origin, source):
    (record := tmp_path / "tracker_eval_ros-9.dist-info").mkdir()
    (record / "direct_url.json").write_text(json.dumps({"url": "file:///a%20b", **origin}))
    monkeypatch.syspath_prepend(tmp_path)
    step = f"pip install 'tracker_eval_ros[ros]' {source}"
    assert ros_install_step() == step


@pytest.mark.parametrize(
    ("folder", "words"), [("new", "not compiled yet"), ("file/x", "cannot be")]
)
def test_a_cold_or_unwritable_kernel_cache(tmp_path, monkeypatch, folder, words):
    (tmp_path / "file").touch()
    monkeypatch.setenv("PEDEVAL_CACHE_DIR", str(tmp_path / folder))
    assert words in check_kernel_cache().fact


def test_a_kernel_that_a_power_cut_truncated_is_not_called_compiled(tmp_path, monkeypatch):
    create("cbmot").warm_up()
    shutil.copytree(cache_root() / "kernels", tmp_path / "kernels")
    monkeypatch.setenv("PEDEVAL_CACHE_DIR", str(tmp_path))
    assert "cbmot" not in check_kernel_cache().fact
    for path in tmp_path.glob("kernels/*/*"):
        os.truncate(path, path.stat().st_size // 2)
    finding = check_kernel_cache()
    assert finding.verdict == "warn"
    assert "cbmot" in finding.fact
