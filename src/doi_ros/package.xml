<?xml version="1.0"?>
<package format="3">
  <name>doi_ros</name>
  <version>0.1.0</version>
  <description>What the nodes share: parameters, topics and the robot's standard ROS picture.</description>
  <maintainer email="maintainers@example.org">The DOI maintainers</maintainer>
  <license>Apache-2.0</license>

  <!-- Most Python libraries come from pip, as rosdep's are too old: see docs/install.md. -->
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>doi_core</exec_depend>
  <exec_depend>doi_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>mip_robot</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
