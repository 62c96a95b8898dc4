<?xml version="1.0"?>
<package format="3">
  <name>doi_train</name>
  <version>0.1.0</version>
  <description>Trains adaptive neural controllers by Disturbed Oracle Imitation.</description>
  <maintainer email="maintainers@example.org">The DOI maintainers</maintainer>
  <license>Apache-2.0</license>

  <!-- rosdep lacks keys for some libraries. setup/requirements/train.txt lists them all. -->
  <exec_depend>casadi-pip</exec_depend>
  <exec_depend>doi_core</exec_depend>
  <exec_depend>mip_robot</exec_depend>
  <exec_depend>python3-filelock</exec_depend>
  <exec_depend>python3-gymnasium-pip</exec_depend>
  <exec_depend>python3-jinja2</exec_depend>
  <exec_depend>python3-matplotlib</exec_depend>
  <exec_depend>python3-mujoco-pip</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-platformdirs</exec_depend>
  <exec_depend>python3-pytorch-pip</exec_depend>
  <exec_depend>python3-ruamel.yaml</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-tqdm</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
