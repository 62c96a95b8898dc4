<?xml version="1.0"?>
<package format="3">
  <name>mip_robot</name>
  <version>0.1.0</version>
  <description>The balancing robot without ROS: its file, model, estimator and control.</description>
  <maintainer email="maintainers@example.org">The DOI maintainers</maintainer>
  <license>Apache-2.0</license>

  <!-- Most Python libraries come from pip, as rosdep's are too old: see docs/install.md. -->
  <exec_depend>doi_core</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
