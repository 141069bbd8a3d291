"""A fitted model as an ONNX graph: `to_onnx`."""
