"""`save` and `load`. The file holds no code, and is checked before anything uses it."""

import json
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from arboleda.estimators.interface.fitted_model import FittedModel, OtherLearnersError
from arboleda.files.output.destination import check_output, write_output
from arboleda.formats.model_file import container
from arboleda.formats.model_file.description import STORED_NAMES, Reader, Writer
from arboleda.formats.model_file.faults import Inconsistent, Unstorable, require
from arboleda.formats.model_file.tensors import Tensors
from arboleda.messages.errors import InputError

DESCRIPTION = "model"
"""The tensor that holds the model as JSON in UTF-8."""

_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)
"""What Python and NumPy raise on a description of the wrong shape."""


def save(model: Any, path: str | PathLike[str]) -> None:
    """Write a fitted estimator to `path`, which keeps its old content unless the whole save succeeds."""
    model, tensors = FittedModel(model, "A model file").estimator, Tensors()
    try:
        if type(model) not in STORED_NAMES:
            raise Unstorable(f"A model file cannot hold the subclass {type(model).__name__}.")
        description = json.dumps(Writer(tensors).put_estimator(model), separators=(",", ":"))
    except (Unstorable, OtherLearnersError) as error:
        raise ValueError(f"{error} Pickle or joblib can store this model.") from None
    except Inconsistent as error:
        raise ValueError(f"This model could not be loaded again, as {error}.") from None
    tensors.by_name[DESCRIPTION] = np.frombuffer(description.encode(), np.uint8)
    check_output(path)
    write_output([container.as_bytes(tensors.by_name)], path)


def load(path: str | PathLike[str]) -> Any:
    """The estimator that `save` wrote. No code in the file is run; any other file raises a `ValueError`."""
    tensors, version = container.read(Path(path))
    try:
        description = json.loads(tensors.pop(DESCRIPTION).tobytes())
        model = Reader(Tensors(tensors), version).take_estimator(description)
        require(type(model) in STORED_NAMES and model.__sklearn_is_fitted__(), "it holds no fitted trees")
    except _MALFORMED as error:
        fault = error if isinstance(error, Inconsistent) else "its description of the model is malformed"
        raise InputError(f"{path} is not a valid model: {fault}.") from error
    return model
