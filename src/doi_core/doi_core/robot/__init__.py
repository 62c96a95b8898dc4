"""The balancing robot as a thing: its file, parameters, frames, URDF and arming."""
