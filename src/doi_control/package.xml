<?xml version="1.0"?>
<package format="3">
  <name>doi_control</name>
  <version>0.1.0</version>
  <description>The controller node, recorder, viewer, launch file and the mip command.</description>
  <maintainer email="maintainers@example.org">The DOI maintainers</maintainer>
  <license>Apache-2.0</license>

  <!-- Most Python libraries come from pip, as rosdep's are too old: see docs/install.md. -->
  <exec_depend>action_msgs</exec_depend>
  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>doi_core</exec_depend>
  <exec_depend>doi_msgs</exec_depend>
  <exec_depend>doi_ros</exec_depend>
  <exec_depend>doi_sim</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>mip_hw_bridge</exec_depend>
  <exec_depend>mip_robot</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_ros_py</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
