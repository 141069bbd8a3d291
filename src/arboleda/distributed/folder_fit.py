"""The `fit` job for a folder of Parquet files that no machine need hold."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from arboleda.distributed.cluster import Cluster
from arboleda.distributed.parquet_pieces import all_notes, read_folder
from arboleda.distributed.parts import Outcome, fit_in_parts
from arboleda.distributed.pieces import Pieces
from arboleda.estimators.common.profile import Profile
from arboleda.estimators.interface.fitted_model import FittedModel
from arboleda.files.dataset import Dataset
from arboleda.files.options import ReadOptions, Roles
from arboleda.messages.errors import InputError
from arboleda.messages.quoting import quoted
from arboleda.study.decide.goal import Goal
from arboleda.study.fit import Fit, fit_and_score, ready_to_save, settled_goal
from arboleda.study.held_out import HeldOut
from arboleda.study.models import has_out_of_bag
from arboleda.study.record import training_record
from arboleda.study.trial import Trial


@dataclass(frozen=True)
class Sampled(Dataset):
    """A sample that speaks for a table of `n_rows`."""

    n_rows: int = 0

    def __len__(self) -> int:
        return self.n_rows


def open_folder(cluster: Cluster, path: Path, roles: Roles, options: ReadOptions) -> tuple[Dataset, Pieces]:
    if roles.time is not None:
        raise InputError(
            "--time cannot score a folder on a cluster, where rows are shuffled among the parts. "
            "Keep the latest files out of the folder, and predict them afterwards."
        )
    sample, pieces = read_folder(cluster, path, roles, options)
    return replace(sample, name=path.name), pieces


def fit_folder(
    cluster: Cluster,
    model: Any,
    sample: Dataset,
    pieces: Pieces,
    n_parts: int | None,
    seed: int,
    metric: str | None,
    goal: Goal,
) -> tuple[Dataset, Fit, int]:
    """Fit the model to every piece. Returns what was read, the result, and the number of parts."""
    if not has_out_of_bag(model):
        raise InputError(
            "A folder on a cluster is scored out of bag, so bootstrap and oob_score must stay on."
        )
    settled_goal(goal, sample)
    # Unbiased importance and the forward check need a table in one place, so the sample has its own forest.
    pilot = fit_and_score(model, sample, metric=metric, seed=seed, keep_model=False)
    outcome = fit_in_parts(cluster, model, pieces, n_parts)
    if pilot.forward:
        column, forward = pilot.forward
        warnings.warn(
            f"Expect a worse score on future rows. A sample scores {pilot.score.value:.3f} when shuffled, "
            f"but {forward.value:.3f} on its latest rows by {quoted(column)}.",
            stacklevel=2,
        )
    notes = all_notes(sample.notes, outcome.first_pass.notes)
    left_out = sum(note.count for note in notes if note.topic == "lacking")
    fields: dict[str, Any] = vars(sample) | {
        "notes": notes,
        "rows_left_out": left_out,
        "source": _with_all_levels(sample.source, model),
    }
    trial = _trial(model, sample, outcome)
    score, decision = trial.assess(pilot.score.metric, goal)
    record = training_record(
        trial.training, trial.classes, score, decision, pilot.record["importance"], "a sample's unbiased"
    )
    model.profile_ = Profile.of(FittedModel(model, "fit").encode(sample.X), model.schema_)
    record["rows"] = outcome.first_pass.n_rows
    result = Fit(ready_to_save(model, decision, fields["source"], record), score, record, None)
    return Sampled(**fields, n_rows=outcome.first_pass.n_rows), result, outcome.n_parts


def _trial(model: Any, sample: Dataset, outcome: Outcome) -> Trial:
    assert outcome.scored is not None
    assert outcome.scores is not None
    y, classes, ensemble = outcome.scored.y[:, 0], getattr(model, "classes_", np.zeros(0)), model.ensemble_
    data = replace(sample, y=classes[y] if len(classes) else y, weights=outcome.scored.weights)
    predictions = (ensemble.probabilities if len(classes) else ensemble.decide)(outcome.scores)
    return Trial(model, HeldOut.of(data, classes, predictions), classes, data, data)


def _with_all_levels(source: Mapping[str, Any], model: Any) -> dict[str, Any]:
    """The sample's record of the columns, with the categories of the whole table."""
    columns = zip(source["formats"].items(), model.schema_.levels, strict=True)
    formats = {name: form | {"levels": [*levels]} if levels else form for (name, form), levels in columns}
    return {**source, "formats": formats}
