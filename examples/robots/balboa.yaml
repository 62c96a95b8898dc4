# Pololu Balboa 32U4, with 80 mm wheels, and 50:1 HPCB motors behind the 41:25 outer gears.
# Masses, centre of mass and inertias: a public MATLAB model headed "Parameters from Balboa".
# Motors: Pololu's 650 RPM and 0.74 kg⋅cm at 6 V (approximate), through the outer gears' 1.64.
version: 1

body:
  mass: 0.316 kg
  height: 118 mm            # guess
  com_height: 23.0 mm
  inertia_yy: 444.43e-6

wheels:
  radius: 40 mm
  track: 107 mm             # guess
  mass: 0.021 kg
  inertia_spin: 26.89e-6

motors:
  kind: dc
  voltage: 6 V
  stall_torque: 1.21 kg⋅cm
  no_load_speed: 396 RPM

sensors:
  encoder_counts: 1012.5
