"""A policy as C99 for a microcontroller, translated from its ONNX graph."""
