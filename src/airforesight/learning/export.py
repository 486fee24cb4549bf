"""Writes all that a flight reads of a model: its graphs, the trials that engines must pass, and an int8 policy."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from airforesight.engine.backend import OnnxRuntime
from airforesight.engine.manifest import EXTERNAL, INT8_POLICY, TRIALS, ModelFolder, sha256_of_file
from airforesight.engine.policy import Reader
from airforesight.engine.precision import Graph, in_int8
from airforesight.engine.trials import MismatchError, Trials
from airforesight.learning.checkpoint import load_network, store
from airforesight.learning.graphs import graphs_of
from airforesight.learning.samples import samples_of

_TRIALS, _CALIBRATIONS = 8, 64
_MOST_BYTES = 2**31
"""The limit of an ONNX file that holds its own weights."""


def export(model: ModelFolder, episodes: Sequence[Path] = ()) -> ModelFolder:
    """The frames for the trials and for int8's ranges come from the episodes, or else from the simulator."""
    network, files, external = load_network(model), {}, dict[str, str]()
    network.trunk.fold()
    is_large = 4 * sum(each.numel() for each in network.parameters()) >= _MOST_BYTES
    for name, graph in graphs_of(network).items():
        # Named after the weights, the file cannot be mistaken for an earlier export's.
        data = model.path / f"{name}.{model.manifest.fingerprint}{EXTERNAL}" if is_large else None
        files[f"{name}.onnx"] = graph.to_onnx(data)
        external |= {data.name: sha256_of_file(data)} if data else {}
    del network

    policy = Graph(files["policy.onnx"], model.path)
    reader = Reader(model, Graph(files["instruction.onnx"], model.path) if "instruction.onnx" in files else None)
    # Transformers have outliers that need more than plain ranges, so only `nano` is quantised.
    quantises = model.design.preset == "nano" and not is_large
    is_small = quantises or model.design.reads_tracks
    samples = samples_of(model, episodes, _CALIBRATIONS if is_small else _TRIALS)
    inputs, reference = [reader.completed(each) for each in samples], OnnxRuntime(policy)
    # The trials are to hold both stops and cruises, and most samples are cruises.
    order = np.argsort([-reference.run(each)["stop_probability"][0] for each in inputs]) if is_small else range(_TRIALS)
    chosen = [*order[: _TRIALS // 2], *order[-_TRIALS // 2 :]]
    trials = Trials.answered_by(reference, [inputs[index] for index in chosen])
    files[TRIALS] = Trials([samples[index] for index in chosen], trials.expected).to_bytes()
    if quantises:
        with TemporaryDirectory() as scratch, suppress(MismatchError):
            small = in_int8(policy, inputs, Path(scratch), symmetric=False)
            trials.passed_by(OnnxRuntime(small, precision="int8"))
            files[INT8_POLICY] = small.content

    sums = model.manifest.sha256
    stale = {name for name in sums if name == INT8_POLICY or name.endswith(EXTERNAL)} - files.keys() - external.keys()
    kept = {name: each for name, each in sums.items() if name not in stale}
    exported = store(model.path, model.manifest.model_copy(update={"sha256": kept | external}), files)
    for name in stale:
        (model.path / Path(name).name).unlink(missing_ok=True)
    return exported
