cmake_minimum_required(VERSION 3.16)
project(doi_msgs)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(action_msgs REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(nav_msgs REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/Command.msg
  msg/Event.msg
  msg/Motors.msg
  msg/State.msg
  msg/Status.msg
  srv/Push.srv
  action/DriveCourse.action
  action/DriveToPose.action
  DEPENDENCIES action_msgs geometry_msgs nav_msgs std_msgs
)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
