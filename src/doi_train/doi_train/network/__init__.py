"""Networks: their shape, compiled gradients through time, and the ONNX file."""
