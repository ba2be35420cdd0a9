<?xml version="1.0"?>
<package format="3">
  <name>vision_msgs</name>
  <version>0.0.0</version>
  <description>The part of vision_msgs that tracker_eval_ros uses, for systems without it.</description>
  <maintainer email="maintainers@example.org">tracker_eval_ros maintainers</maintainer>
  <license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
