"""A policy as C99 for a microcontroller, translated from its ONNX graph."""

from doi_train.c_export.source import Source, c_source

__all__ = ["Source", "c_source"]
