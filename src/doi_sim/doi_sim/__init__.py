"""The simulated robot and the virtual Teensy."""
