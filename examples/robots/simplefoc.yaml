# A balancer on gimbal motors under SimpleFOC, which take a torque.
# Source: RL_training/balancebot.xml and env.py in github.com/raffmeier/balancebot-sim2real.
version: 1

body:
  mass: 0.468 kg
  height: 0.112 m
  com_height: 0.0445 m
  inertia_xx: 1844.199e-6
  inertia_yy: 718.798e-6
  inertia_zz: 1310.52433e-6

wheels:
  radius: 0.0425 m
  track: 0.1726 m
  mass: 0.051 kg
  inertia_spin: 60.262e-6

motors:
  kind: torque
  max_torque: 0.06 Nm
  max_speed: 60 rad/s       # guess: the bound on observed wheel speed
  friction: 0.001 Nm

sensors:
  encoder_counts: 4096
  delay: {value: 7.5 ms, low: 0, high: 15 ms}
