"""Large input is read in bounded memory, and wrong or oversized input is refused without being loaded."""

import io
import json
import os
import shutil
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from airforesight.common import json_stream
from airforesight.common.json_stream import JsonStream
from airforesight.engine.manifest import ModelFolder
from airforesight.errors import InputError
from airforesight.evaluation.aerialvln.annotations import read_actions, read_episodes
from airforesight.files import read_text
from airforesight.json_input import FlawError

ANY_VALUE = TypeAdapter(object)
ELEMENTS = st.one_of(st.integers(-(10**9), 10**9), st.text(max_size=3), st.lists(st.booleans(), max_size=2))


def measure_refusal(cause, function, *arguments):
    """Returns the peak of Python's allocations, in bytes, while `function` raises InputError."""
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=cause):
            function(*arguments)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def stream_object_of_arrays(text):
    """The buffer is small, so that elements cross its boundary."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_stream, "MAX_ELEMENT_CHARACTERS", 50)
        stream = JsonStream(io.StringIO(text))
        document = {key: list(stream.iterate_array(ANY_VALUE, key)) for key in stream.iterate_keys(10)}
        stream.check_end()
    return document


@given(st.dictionaries(st.text(max_size=3), st.lists(ELEMENTS), max_size=5), st.sampled_from([None, 1]), st.data())
def test_stream_reads_what_json_wrote_and_refuses_every_truncation(document, indent, data):
    text = json.dumps(document, indent=indent)
    assert stream_object_of_arrays(" " * 120 + text + "\r\n") == document
    with pytest.raises(FlawError):
        stream_object_of_arrays(text[: data.draw(st.integers(0, len(text) - 1))])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": [1,]}', "invalid JSON in a.1"),
        ('{"a": [1 2]}', "expected ','"),
        ('{"a": []} {}', "extra data"),
        ("{1: []}", "expected a key"),
        ('{"a": [], "a": []}', "'a' is given twice"),
        ('{"a": [{"b": 1, "b": 2}]}', "'b' is given twice"),
        ('{"a": ["' + "x" * 500 + '"]}', "a.0 is over 50 characters"),
        ('{"a": [[' + "1, " * 500 + "1]]}", "a.0 is over 50 characters"),
        (json.dumps({index: [] for index in range(11)}), "over 10 keys"),
    ],
    ids=lambda value: value[:20],
)
def test_stream_names_the_flaw(text, cause):
    with pytest.raises(FlawError, match=cause):
        stream_object_of_arrays(text)


@pytest.mark.parametrize(
    ("read", "start", "cause"),
    [
        (read_episodes, '[{"json": "a"},', "should be an object"),
        (read_episodes, '{"episodes": [{"path_id": 1},', "episodes.0.episode_id field required"),
        (read_episodes, "{" + "".join(f'"{index}": [0],' for index in range(30)), "over 20 keys"),
        (read_actions, '{"A1": ["forward"],', "A1.0"),
    ],
    ids=["array", "other dataset", "actions as the split", "named actions"],
)
def test_wrong_185_mb_aerialvln_file_is_refused_at_its_start(tmp_path, read, start, cause):
    (path := tmp_path / "wrong.json").write_text(start)
    os.truncate(path, 185_000_000)
    assert measure_refusal(cause, read, path) < 40_000_000


def test_oversized_text_is_refused_unread(tmp_path):
    (path := tmp_path / "large.txt").touch()
    os.truncate(path, 10**9)
    assert measure_refusal("over the limit", read_text, path, 10**8) < 10**6


@pytest.mark.parametrize(("size_bytes", "cause"), [(20 * 10**9, "over the limit of 2 GiB"), (50 * 10**6, "damaged")])
def test_wrong_graph_is_refused_without_being_loaded(nano, tmp_path, size_bytes, cause):
    directory = shutil.copytree(nano.path, tmp_path / "model")
    os.truncate(directory / "policy.onnx", size_bytes)
    assert measure_refusal(cause, ModelFolder.open(str(directory)).graph, "policy") < 10**7
    (directory / "policy.onnx").unlink()
