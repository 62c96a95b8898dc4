# Copy this file, and start with params_file:=FILE. `mip up --help` describes each parameter.

/**:
  ros__parameters:
    robot: mip

/**/doi_controller:
  ros__parameters:
    lambda: 0.0
    goal_topics: true
    position_tolerance: 0.05
    yaw_tolerance: 0.15
    path_speed: 0.3
    max_speed: 0.8
    max_yaw_rate: 3.0

/**/doi_sim:
  ros__parameters:
    seed: -1
    start_x: 0.0
    start_y: 0.0
    start_yaw: 0.0
    start_tilt: 0.0
    # plant:
    #   com_height: 0.08
