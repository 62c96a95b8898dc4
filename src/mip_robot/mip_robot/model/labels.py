"""What reports call the robot's parameters, where their names are not plain words already."""

LABELS = {
    "arrived": "within 5 cm and 3° of the goal",
    "com_height": "height of the centre of mass",
    "friction": "gearbox friction",
    "inertia_xx": "roll inertia",
    "inertia_yy": "pitch inertia",
    "inertia_zz": "yaw inertia",
    "wheel_inertia_spin": "wheel's inertia about the axle",
    "wheel_inertia_turn": "wheel's inertia about a diameter",
    "no_load_speed": "no-load speed",
    "max_torque": "torque limit",
    "max_speed": "top speed of the wheels",
    "step_loss": "share of the torque lost in a stall",
    "jitter": "jitter of the delay",
    "drop_rate": "share of samples lost",
    "pwm_step": "PWM resolution",
    "encoder_step": "encoder resolution",
    "gyro_step": "gyro resolution",
    "gyro_bias_tilt": "gyro bias in tilt",
    "gyro_bias_yaw": "gyro bias in yaw",
}
