<?xml version="1.0"?>
<package format="3">
  <name>doi_core</name>
  <version>0.1.0</version>
  <description>Plants, simulators and policies, without ROS.</description>
  <maintainer email="maintainers@example.org">The DOI maintainers</maintainer>
  <license>Apache-2.0</license>

  <!-- rosdep lacks keys for some libraries. setup/requirements/core.txt lists them all. -->
  <exec_depend>casadi-pip</exec_depend>
  <exec_depend>python3-jinja2</exec_depend>
  <exec_depend>python3-matplotlib</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-onnxruntime-pip</exec_depend>
  <exec_depend>python3-platformdirs</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-rich</exec_depend>
  <exec_depend>python3-rosbags-pip</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-transforms3d</exec_depend>
  <exec_depend>python3-yaml</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
