# BracketBot: hoverboard hub motors on an ODrive, here in its torque mode. It can take a speed too.
# Source: lib/lqr.py in github.com/BracketBotCapstone/quickstart.
version: 1

body:
  mass: 3.38 kg
  height: 1.5 m             # guess
  com_height: 0.367 m
  inertia_yy: 1.46 kg⋅m²
  inertia_zz: 0.041 kg⋅m²

wheels:
  radius: 0.0846 m
  track: 0.46 m
  mass: 2.2 kg
  inertia_spin: 0.018 kg⋅m²

motors:
  kind: torque
  max_torque: 2.5 Nm
  max_speed: 320 rpm        # guess: 16 rpm/V at 20 V

sensors:
  encoder_counts: 90        # hall sensors (approximate)
