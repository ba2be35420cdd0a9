<?xml version="1.0"?>
<package format="3">
  <name>vision_msgs</name>
  <version>0.0.0</version>
  <description>The part of vision_msgs that tracker_eval_ros uses, for systems without it.</description>
  <!-- colcon refuses a package without an address. The domain .invalid says that there is none. -->
  <maintainer email="none@none.invalid">The tracker_eval_ros contributors</maintainer>
  <license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
