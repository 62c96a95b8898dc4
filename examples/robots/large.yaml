# A knee-high robot of 6 kg: two 24 V planetary gearmotors and 8 inch scooter wheels.
# All of it comes from bathroom scales, a tape measure and the motor's datasheet.
version: 1

body:
  mass: 5.0 ± 0.2 kg
  height: 55 cm
  width: 28 cm
  depth: 14 cm
  com_height: 18 ± 3 cm

wheels:
  radius: 4 in
  track: 38 cm
  mass: 520 g

motors:
  voltage: 24 V
  stall_torque: 4.2 N*m
  no_load_speed: 310 rpm

sensors:
  encoder_counts: 1306   # 68 for the motor, times 19.2 for the gears

hardware:
  battery_divider: 11.0  # 10k over 1k
  battery_low: 24.5      # seven cells
