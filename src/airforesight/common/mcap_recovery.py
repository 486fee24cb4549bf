"""Copies the intact messages of a truncated or unindexed MCAP file into a complete, indexed one.

The record layout is that of https://mcap.dev/spec. A power cut can end the file anywhere, and a journaling file system
can leave zeros in place of the last blocks.
"""

import io
import os
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import lz4.frame
import zstandard
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Channel, Schema
from mcap.writer import MCAP0_MAGIC, Writer

_RECORD_PREFIX = struct.Struct("<BQ")
"""Opcode and body length."""
_MESSAGE_PREFIX = struct.Struct("<HIQQ")
"""Channel id, sequence number, log time and publish time."""
_CHUNK_PREFIX = struct.Struct("<16xQII")
"""Uncompressed size, CRC and the length of the compression's name."""
_FOOTER_BODY = struct.Struct("<Q12x8s")
"""The index's offset, and the magic that follows the footer."""
_MAX_RECORD_BYTES = 2**29
_BLOCK_BYTES = 2**20
_DAMAGE_ERRORS = (KeyError, McapError, RuntimeError, ValueError, struct.error, zstandard.ZstdError)
"""lz4 raises RuntimeError."""


@dataclass
class Recovery:
    message_count: int = 0
    duration_s: float = 0.0
    has_all_messages: bool = False
    """Whether the record that ends the data section was reached, in which case only the index was missing."""


def needs_recovery(path: Path) -> bool:
    """Returns whether `path` starts as an MCAP file, or is empty, and lacks the footer or the index."""
    with path.open("rb") as file:
        if not MCAP0_MAGIC.startswith(file.read(len(MCAP0_MAGIC))):
            return False
        file.seek(max(0, path.stat().st_size - _FOOTER_BODY.size))
        index_offset, magic = _FOOTER_BODY.unpack(file.read().rjust(_FOOTER_BODY.size, b"\0"))
    return bool(magic != MCAP0_MAGIC or index_offset == 0)


def recover_mcap(source_path: Path, output_path: Path) -> Recovery:
    """Writes every message before the first damaged record of `source_path` to `output_path`."""
    recovery, schema_ids, channel_ids = Recovery(), {0: 0}, dict[int, int]()
    min_time_ns, max_time_ns = 2**64, 0
    with source_path.open("rb") as source, output_path.open("xb") as output:
        writer = Writer(output, enable_crcs=False)
        writer.start(profile="ros2")
        try:
            for opcode, body in _read_data_section(source):
                if opcode == Opcode.MESSAGE:
                    channel_id, sequence, time_ns, publish_time_ns = _MESSAGE_PREFIX.unpack_from(body)
                    data = body[_MESSAGE_PREFIX.size :]
                    writer.add_message(channel_ids[channel_id], time_ns, data, publish_time_ns, sequence)
                    min_time_ns, max_time_ns = min(min_time_ns, time_ns), max(max_time_ns, time_ns)
                    recovery.message_count += 1
                elif opcode == Opcode.SCHEMA:
                    if (schema := Schema.read(ReadDataStream(io.BytesIO(body)))).id not in schema_ids:
                        schema_ids[schema.id] = writer.register_schema(schema.name, schema.encoding, schema.data)
                elif opcode == Opcode.CHANNEL:
                    if (channel := Channel.read(ReadDataStream(io.BytesIO(body)))).id not in channel_ids:
                        channel_ids[channel.id] = writer.register_channel(
                            channel.topic, channel.message_encoding, schema_ids[channel.schema_id], channel.metadata
                        )
                elif opcode == Opcode.DATA_END:
                    recovery.has_all_messages = True
                    break
        except _DAMAGE_ERRORS:
            recovery.has_all_messages = False
        writer.finish()
    recovery.duration_s = max(0, max_time_ns - min_time_ns) / 1e9
    return recovery


def _read_data_section(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Yields the opcode and the body of each complete record, with chunks replaced by the records in them."""
    end_offset = _find_end_of_content(file)
    file.seek(len(MCAP0_MAGIC))
    for opcode, body, is_complete in _read_records(file, end_offset):
        if opcode == Opcode.CHUNK:
            content = _decompress_chunk(body, is_complete=is_complete)
            records = _read_records(io.BytesIO(content), len(content))
            yield from ((inner_opcode, inner_body) for inner_opcode, inner_body, is_whole in records if is_whole)
        elif is_complete:
            yield opcode, body


def _read_records(file: BinaryIO, end_offset: int) -> Iterator[tuple[int, bytes, bool]]:
    """Yields each record's opcode, its body up to `end_offset`, and whether that is the complete body."""
    while file.tell() + _RECORD_PREFIX.size <= end_offset:
        opcode, length = _RECORD_PREFIX.unpack(file.read(_RECORD_PREFIX.size))
        if opcode == 0 or length > _MAX_RECORD_BYTES:
            raise ValueError(f"invalid record with opcode {opcode} and length {length}")
        body = file.read(min(length, end_offset - file.tell()))
        yield opcode, body, len(body) == length


def _decompress_chunk(body: bytes, *, is_complete: bool) -> bytes:
    """Of an incomplete chunk, returns the complete compression blocks. Its CRC cannot be checked."""
    size_bytes, crc, name_length = _CHUNK_PREFIX.unpack_from(body)
    name_end = _CHUNK_PREFIX.size + name_length
    # The compressed size, a uint64, lies between the name and the content.
    compression, content = body[_CHUNK_PREFIX.size : name_end], body[name_end + 8 :]
    size_bytes = min(size_bytes, _MAX_RECORD_BYTES)
    if compression == b"zstd":
        content = zstandard.ZstdDecompressor().stream_reader(content).read(size_bytes)
    elif compression == b"lz4":
        content = lz4.frame.LZ4FrameDecompressor().decompress(content, max_length=size_bytes)
    elif compression:
        raise ValueError(f"unknown chunk compression {compression[:20]!r}")
    if is_complete and crc and zlib.crc32(content) != crc:
        raise ValueError("chunk CRC mismatch")
    return content


def _find_end_of_content(file: BinaryIO) -> int:
    """Returns the offset after the last non-zero byte. A message that ends in later zeros may not have been written."""
    end_offset = file.seek(0, os.SEEK_END)
    while end_offset > 0:
        start_offset = file.seek(max(0, end_offset - _BLOCK_BYTES))
        if content := file.read(end_offset - start_offset).rstrip(b"\0"):
            return start_offset + len(content)
        end_offset = start_offset
    return 0
