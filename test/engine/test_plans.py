from types import SimpleNamespace

import pytest

from airforesight.engine.plans import TensorRt
from airforesight.engine.precision import Graph
from airforesight.errors import InputError


def test_a_plan_is_built_once_and_again_if_it_is_damaged(nano):
    library, graph = TensorRt.find(), nano.graph("path")
    path, built = library.cached_plan(graph)
    assert built
    assert library.cached_plan(graph) == (path, False)
    path.write_bytes(path.read_bytes()[:100])
    assert library.cached_plan(graph) == (path, True)
    assert path.stat().st_size > 100


def test_the_cache_tells_graphs_versions_and_gpus_apart():
    old, new = (TensorRt("tensorrt", SimpleNamespace(__version__=version)) for version in ("10.3", "11.4"))
    paths = [
        old.plan_path(Graph(b"a"), "Orin", "fp32"),
        old.plan_path(Graph(b"b"), "Orin", "fp32"),
        old.plan_path(Graph(b"a"), "Thor", "fp32"),
        new.plan_path(Graph(b"a"), "Orin", "fp32"),
    ]
    assert len(set(paths)) == 4
    assert paths[0].name.endswith("_tensorrt_10.3_Orin_fp32.plan")


def test_a_graph_that_tensorrt_cannot_read_is_refused():
    with pytest.raises(InputError, match="cannot read the model"):
        TensorRt.find().cached_plan(Graph(b"not a graph"))


def test_grounded_compiles_in_half_precision(ask):
    result = ask("compile", "--model", "grounded")
    assert (result["built"], result["precision"], result["bytes"] > 100_000) == (True, "fp16", True)
