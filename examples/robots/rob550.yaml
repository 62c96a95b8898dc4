# The Balancebot of Michigan's course ROB550.
# Body: ROB550_Balancebot_LQR.m in github.com/adityapurohit1996/Balancebot.
# Motors and wheels, as measured: motor_params.txt and common/mb_defs.h in
# github.com/saptadeb/balanceBot.
version: 1

body:
  mass: 1.1124 kg
  height: 220 mm            # guess
  com_height: .0844 m
  inertia_yy: 0.005869 Kg*m^2

wheels:
  radius: 0.04182 m
  track: 0.19668 m
  mass: .094 kg
  inertia_spin: 2.15e-03 Kg.m^2   # the measured shaft inertia, plus the wheel

motors:
  kind: dc
  voltage: 12 V
  stall_torque: 0.4503 N.m
  no_load_speed: 49.8462 rad/s

sensors:
  encoder_counts: 979.2
