"""From a serial port to the controller and back."""
