# A robot of 2 kg with three decks: two 37 mm gearmotors at 30:1 and 120 mm wheels.
# All of it comes from kitchen scales, a ruler and the motor's datasheet.
version: 1

body:
  mass: 1.85 kg
  height: 260 mm
  width: 190 mm
  depth: 80 mm
  com_height: 85 ± 15 mm

wheels:
  radius: 60 mm
  track: 250 mm
  mass: 110 g

motors:
  voltage: 12 V
  stall_torque: 14 kg*cm
  no_load_speed: 330 rpm

sensors:
  encoder_counts: 1920   # 64 for the motor, times 30 for the gears
