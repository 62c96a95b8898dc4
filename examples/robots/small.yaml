# A desk-top robot of 0.5 kg: two 50:1 micro gearmotors, 70 mm wheels and a two-cell battery.
# All of it comes from kitchen scales, a ruler and the motor's datasheet.
version: 1

body:
  mass: 470 g
  height: 130 mm
  width: 100 mm
  depth: 50 mm
  com_height: 45 ± 8 mm

wheels:
  radius: 35 mm
  track: 125 mm
  mass: 15 g

motors:
  voltage: 6 V
  stall_torque: 0.86 kg*cm
  no_load_speed: 590 rpm

sensors:
  encoder_counts: 617   # 12 for the motor, times 51.45 for the gears

hardware:
  battery_low: 7.0      # two cells
