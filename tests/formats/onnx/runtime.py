import numpy as np
import onnx
import onnxruntime

import arboleda


def run(model, X, dtype=np.float64):
    """What ONNX Runtime answers, in the form of `answers`."""
    exported, options = arboleda.to_onnx(model, dtype=dtype), onnxruntime.SessionOptions()
    onnx.checker.check_model(exported, full_check=True)
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(exported.SerializeToString(), options)
    feed = {
        given.name: np.asarray(X, dtype)
        if given.name == "X"
        else X[[given.name]].fillna("").to_numpy(object)
        if given.type == "tensor(string)"
        else X[[given.name]].to_numpy(dtype)
        for given in session.get_inputs()
    }
    outputs = session.run(None, feed)
    return outputs if len(outputs) <= 2 else [np.column_stack(outputs[::2]), *outputs[1::2]]
