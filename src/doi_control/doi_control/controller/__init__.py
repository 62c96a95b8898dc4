"""/doi_controller: the pilot of doi_core, connected to ROS."""
