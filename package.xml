<?xml version="1.0"?>
<package format="3">
  <name>tracker_eval_ros</name>
  <version>0.3.0</version>
  <description>Choose, tune and watch a 3D pedestrian tracker on a ROS 2 robot</description>
  <!-- colcon refuses a package without an address. The domain .invalid says that there is none. -->
  <maintainer email="none@none.invalid">The tracker_eval_ros contributors</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>rclpy</exec_depend>
  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>vision_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>ros2launch</exec_depend>

  <!-- Those of setup.py's libraries that Ubuntu has in a version that we accept. The others come
       from requirements/, into a venv: see docs/jetson.md. -->
  <exec_depend>python3-jinja2</exec_depend>
  <exec_depend>python3-matplotlib</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-psutil</exec_depend>
  <exec_depend condition="$ROS_DISTRO != humble">python3-rich</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend condition="$ROS_DISTRO != humble">python3-shapely</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <buildtool_depend>python3-venv</buildtool_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
