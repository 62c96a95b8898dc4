<?xml version="1.0"?>
<package format="3">
  <name>mip_hw_bridge</name>
  <version>0.1.0</version>
  <description>Serial protocols, state estimator, bridge node and firmware for a Teensy robot.</description>
  <maintainer email="maintainers@example.org">The DOI maintainers</maintainer>
  <license>Apache-2.0</license>

  <!-- Most Python libraries come from pip, as rosdep's are too old: see docs/install.md. -->
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>doi_core</exec_depend>
  <exec_depend>doi_ros</exec_depend>
  <exec_depend>mip_robot</exec_depend>
  <exec_depend>python3-serial</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
