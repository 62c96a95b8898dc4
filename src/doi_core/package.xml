<?xml version="1.0"?>
<package format="3">
  <name>doi_core</name>
  <version>0.1.0</version>
  <description>Plants, simulators and policies, without ROS.</description>
  <maintainer email="maintainers@example.org">The DOI maintainers</maintainer>
  <license>Apache-2.0</license>

  <!-- Most Python libraries come from pip, as rosdep's are too old: see docs/install.md. -->
  <exec_depend>python3-jinja2</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
