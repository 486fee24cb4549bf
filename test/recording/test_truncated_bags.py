"""A truncated MCAP file is read as far as it is intact, and the loss is stated."""

import io
import random
import struct
from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from mcap.reader import make_reader
from mcap.writer import CompressionType, Writer

from airforesight.bag_files import open_bag
from airforesight.cli.main import main
from airforesight.common.mcap_recovery import needs_recovery, recover_mcap
from airforesight.errors import InputError
from airforesight.recording.about import About
from airforesight.recording.tape import Tape, definition_of
from airforesight.review.replay import Comparison

STRING, SECOND_NS = "std_msgs/msg/String", 10**9
LAYOUTS = {
    "zstd": {"compression": CompressionType.ZSTD},
    "lz4": {"compression": CompressionType.LZ4},
    "uncompressed": {"compression": CompressionType.NONE},
    "unchunked": {"use_chunking": False},
}


def encode_string(text):
    return b"\0\1\0\0" + struct.pack("<I", len(text.encode()) + 1) + text.encode() + b"\0"


@cache
def build_mcap(layout, message_bytes=100, chunk_bytes=1000):
    """Returns a file of 40 messages, one a second, and their payloads."""
    payloads = [encode_string(random.Random(index).randbytes(message_bytes // 2).hex()) for index in range(40)]
    writer = Writer(file := io.BytesIO(), chunk_size=chunk_bytes, **LAYOUTS[layout])
    writer.start(profile="ros2")
    channel = writer.register_channel("/text", "cdr", writer.register_schema(STRING, "ros2msg", b"string data"))
    for index, payload in enumerate(payloads):
        writer.add_message(channel, index * SECOND_NS, payload, 0)
    writer.finish()
    return file.getvalue(), payloads


def recover_payloads(directory, content):
    (source_path := directory / "source.mcap").write_bytes(content)
    (output_path := directory / "output.mcap").unlink(missing_ok=True)
    assert needs_recovery(source_path)
    recovery = recover_mcap(source_path, output_path)
    assert not needs_recovery(output_path)
    with output_path.open("rb") as file:
        return recovery, [message.data for *_, message in make_reader(file).iter_messages()]


def read_payloads(path):
    with open_bag(path) as bag:
        return [payload for *_, payload in bag.reader.messages()], bag.warnings


@settings(max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(layout=st.sampled_from(list(LAYOUTS)), fraction=st.floats(0, 0.9999), zero_count=st.sampled_from([0, 4096]))
def test_any_truncation_gives_an_unaltered_prefix(tmp_path, layout, fraction, zero_count):
    content, expected = build_mcap(layout)
    size_bytes = max(8, int(fraction * len(content)))
    recovery, actual = recover_payloads(tmp_path, content[:size_bytes] + bytes(zero_count))
    assert actual == expected[: recovery.message_count]
    assert len(actual) >= int(fraction * len(expected)) - 9
    assert actual == expected or not recovery.has_all_messages


@pytest.mark.parametrize("layout", ["zstd", "lz4", "uncompressed"])
def test_incomplete_chunk_is_read_too(tmp_path, layout):
    content, expected = build_mcap(layout, 20_000, 10**7)
    _, actual = recover_payloads(tmp_path, content[: len(content) * 3 // 4])
    assert actual == expected[: len(actual)]
    assert 22 <= len(actual) <= 30


def test_reading_stops_at_a_chunk_whose_crc_is_wrong(tmp_path):
    content, expected = build_mcap("uncompressed")
    recovery, actual = recover_payloads(tmp_path, content.replace(expected[20], bytes(len(expected[20])))[:-1])
    assert (actual, recovery.has_all_messages) == (expected[: len(actual)], False)
    assert 12 <= len(actual) <= 20


def test_missing_index_is_no_loss_and_the_file_is_not_modified(tmp_path):
    content, expected = build_mcap("zstd")
    (path := tmp_path / "flight.mcap").write_bytes(content[:-50])
    assert read_payloads(path) == (expected, ())
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], content[:-50])


def test_split_bag_without_metadata_is_read_across_its_files(tmp_path):
    content, expected = build_mcap("unchunked")
    (bag := tmp_path / "flight").mkdir()
    (bag / "flight_0.mcap").write_bytes(content)
    (bag / "flight_1.mcap").write_bytes(content[: content.index(expected[10]) + 5])
    actual, warnings = read_payloads(bag)
    assert sorted(actual) == sorted(expected + expected[:10])
    assert warnings == ("flight_1.mcap is truncated: its first 9.0 s (10 messages) were read, and the rest is lost.",)


@pytest.mark.parametrize("size_bytes", [0, 5, 60])
def test_file_without_a_complete_message_is_refused(tmp_path, size_bytes):
    (path := tmp_path / "flight.mcap").write_bytes(build_mcap("zstd")[0][:size_bytes])
    with pytest.raises(InputError, match="before its first complete message"):
        read_payloads(path)


def test_killed_recorder_file_with_unordered_stamps_is_read_in_order(tmp_path):
    tape = Tape(tmp_path / "flight.mcap", 10**6)
    for time_ns in (3, 1, 2):
        tape.add("/text", STRING, encode_string(str(time_ns)), time_ns)
        tape.save()
    assert read_payloads(tape.path) == ([encode_string(text) for text in "123"], ())
    tape.finish()


@pytest.fixture
def truncated_recording(nano, tmp_path):
    parameters = {"mission": {"stop_probability": 0.5}}
    about = About(vehicle="px4", namespace="/", model="nano", weights="", design=nano.design, parameters=parameters)
    writer = Writer(file := io.BytesIO(), use_chunking=False)
    writer.start(profile="ros2")
    schema = writer.register_schema(STRING, "ros2msg", definition_of(STRING).encode())
    for second, (topic, text) in enumerate(
        [("/recorder/about", about.model_dump_json()), ("/navigator/backend", "intact"), ("/text", "lost")]
    ):
        writer.add_message(writer.register_channel(topic, "cdr", schema), second * SECOND_NS, encode_string(text), 0)
    writer.finish()
    (path := tmp_path / "flight.mcap").write_bytes(file.getvalue().partition(b"lost")[0])
    return path


def test_report_shows_the_intact_part_and_states_the_loss(ask, truncated_recording):
    result = ask("report", truncated_recording)
    (warning,), page = result["warnings"], Path(result["report"]).read_text()
    assert "first 1.0 s (2 messages)" in warning
    assert (warning in page, '"name": "intact"' in page) == (True, True)


def test_replay_states_the_loss(capfd, monkeypatch, truncated_recording):
    comparison = Comparison(0.0, [0, 0, 0], 0.0, 0.1, 0.1)
    monkeypatch.setattr("airforesight.cli.replay.replay", lambda *_: [comparison])
    assert main(["replay", str(truncated_recording)]) == 0
    assert "flight.mcap is truncated" in capfd.readouterr().out


def test_refusal_of_a_truncated_bag_names_the_truncation(capfd, truncated_recording):
    output_path = truncated_recording.with_name("profile.json")
    assert main(["energy", "fit", str(truncated_recording), "--out", str(output_path)]) == 2
    assert "flight.mcap is truncated" in capfd.readouterr().err
