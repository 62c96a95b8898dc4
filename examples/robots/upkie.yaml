# Upkie with straight legs. Source: the URDF of upkie_description 2.2.0, lumped into one body.
# Its wheel servos take a torque, as here, or a speed.
# The model lacks the flex of its legs, so do not expect a controller from this file to keep the
# real one up: see docs/example-robots.md.
version: 1

body:
  mass: 4.97 kg
  height: 0.55 m
  com_height: 0.281 m       # and 6.4 mm behind the axle
  inertia_xx: 0.1984
  inertia_yy: 0.1086
  inertia_zz: 0.0982

wheels:
  radius: 0.05 m
  track: 0.3048 m
  mass: 0.184 kg
  inertia_spin: 1.75e-4

motors:
  kind: torque
  max_torque: 1.7 Nm
  max_speed: 111 rad/s

sensors:
  encoder_counts: 16384
