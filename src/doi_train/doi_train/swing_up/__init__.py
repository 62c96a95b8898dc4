"""Swinging up the double pendulum by optimal control, and comparing that with PILCO and DOI."""
