"""All package metadata: Humble's setuptools ignores pyproject.toml's [project] table."""

from glob import glob

from setuptools import find_packages, setup

PACKAGE = "tracker_eval_ros"
ROS_WHEELS = "sys_platform == 'linux' and platform_machine == 'x86_64'"
JAZZY = f"{ROS_WHEELS} and python_version == '3.10'"
KILTED = f"{ROS_WHEELS} and python_version > '3.10'"

setup(
    name=PACKAGE,
    version="0.3.0",
    description="Choose, tune and watch a 3D pedestrian tracker on a ROS 2 robot",
    license="Apache-2.0",
    python_requires=">=3.10",
    package_dir={"": "src"},
    packages=find_packages("src"),
    package_data={"": ["py.typed", "assets/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{PACKAGE}"]),
        (f"share/{PACKAGE}", ["package.xml"]),
        (f"share/{PACKAGE}/launch", glob("launch/*.launch.py")),
        (f"share/{PACKAGE}/config", glob("config/*.*")),
    ],
    # The tests run on exactly these lowest versions. After a change here, run `make pins`.
    install_requires=[
        "jinja2>=3.0.3",
        "matplotlib>=3.5.1",
        "mcap>=1.6.0",
        "msgspec>=0.18.0",
        "numba>=0.57.1,<0.69",  # we use its internals
        "numpy>=1.21.5",
        "optuna>=4.0.0",
        "pillow>=9.0.1",
        "psutil>=5.9.0",
        "pyarrow>=17.0.0,<26",  # later ones install beside NumPy 1, but refuse to import
        "pyyaml>=5.4.1",
        "rich>=13.0.0",
        "rosbags>=0.11.7,<0.11.10",  # we use its internals, which change even in patch releases
        "scipy>=1.8.0",
        "shapely>=2.0.0",
    ],
    extras_require={
        "ros": [
            f"ros-rclpy[fastrtps]==9.1.2; {KILTED}",
            f"ros-common-interfaces==5.5.1; {KILTED}",
            f"ros-rclpy[fastrtps]==7.1.6; {JAZZY}",
            f"ros-jazzy-common-interfaces; {JAZZY}",
        ],
        "dask": ["dask[distributed]>=2024.1.0"],
        "test": [
            "hypothesis>=6.168.5",
            "ipython>=8.20.0",
            "pandas>=1.3.5",
            "pytest>=9.2.0",
            "pytest-timeout>=2.4.0",
            "pytest-xdist>=3.9.0",
        ],
        "dev": ["mypy", "playwright", "ruff", "trackeval", "types-psutil", "types-PyYAML", "uv"],
    },
    entry_points={
        "console_scripts": [
            "pedeval = tracker_eval_ros.cli.main:main",
            "replay_node = tracker_eval_ros.ros.replay.replay_node:main",
            "tracker_node = ped_tracker_ros.ros.tracker_node:main",
            "evaluator_node = tracker_eval_ros.ros.evaluator_node:main",
        ]
    },
    zip_safe=False,
)
