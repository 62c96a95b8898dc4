"""/doi_controller: the Balancer of mip_robot, connected to ROS."""
