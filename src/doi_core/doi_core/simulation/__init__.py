"""Stepping plants: by their own equations, or by MuJoCo's."""
