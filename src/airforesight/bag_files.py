"""Opens a ROS 2 bag, with no ROS. A truncated MCAP file is read as far as it is intact."""

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from airforesight.common.mcap_recovery import needs_recovery, recover_mcap
from airforesight.errors import InputError


@dataclass(frozen=True)
class Bag:
    reader: AnyReader
    warnings: tuple[str, ...]
    """One sentence for each file that lost messages. Whoever reports a result must show them."""


@contextmanager
def open_bag(path: Path) -> Iterator[Bag]:
    """Damage shows only while it is read, so any failure inside the block is attributed to the bag."""
    try:
        with TemporaryDirectory(prefix="airforesight-") as temporary_directory:
            paths, warnings = _prepare_readable_paths(path, Path(temporary_directory))
            # Bags from Humble hold no message definitions.
            with AnyReader(paths, default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as reader:
                try:
                    yield Bag(reader, warnings)
                except InputError as error:
                    raise InputError(" ".join([str(error), *warnings])) from None
    except InputError:
        raise
    except Exception as error:  # noqa: BLE001 - Each storage and codec has errors of its own.
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            raise InputError(f"the disk is full: free space for the output, and in {gettempdir()}.") from None
        raise InputError(f"it is not a readable ROS 2 bag ({str(error)[:200]}): try `ros2 bag reindex`.") from None


def _prepare_readable_paths(path: Path, temporary_directory: Path) -> tuple[list[Path], tuple[str, ...]]:
    """Returns the paths for the reader, with a recovered copy in place of each damaged file, and the warnings."""
    file_paths = _find_storage_files(path)
    damaged_paths = [file_path for file_path in file_paths if file_path.suffix == ".mcap" and needs_recovery(file_path)]
    if not damaged_paths and (path / "metadata.yaml").exists():
        return [path], ()
    readable_paths, warnings = [file_path for file_path in file_paths if file_path not in damaged_paths], []
    for file_path in damaged_paths:
        recovery = recover_mcap(file_path, copy_path := temporary_directory / file_path.name)
        if recovery.message_count:
            readable_paths.append(copy_path)
        if not recovery.has_all_messages:
            warnings.append(
                f"{file_path.name} is truncated: its first {recovery.duration_s:.1f} s "
                f"({recovery.message_count:,} messages) were read, and the rest is lost."
            )
    if not readable_paths:
        raise InputError("it ends before its first complete message: give another recording.")
    return readable_paths, tuple(warnings)


def _find_storage_files(path: Path) -> list[Path]:
    """A directory is a rosbag2 bag, or has one MCAP file, as with `fly --out`."""
    if not path.is_dir():
        return [path]
    file_paths = sorted(path.glob("*.mcap"))
    # rosbag2 splits a bag into NAME_0.mcap, NAME_1.mcap and so on, and writes metadata.yaml only on a clean exit.
    split_pattern = re.compile(rf"{re.escape(path.resolve().name)}_\d+")
    is_split_bag = bool(file_paths) and all(split_pattern.fullmatch(file_path.stem) for file_path in file_paths)
    if len(file_paths) != 1 and not is_split_bag and not (path / "metadata.yaml").exists():
        raise InputError(
            f"it holds {len(file_paths)} recordings: give one .mcap file, or the directory of a ROS 2 bag."
        )
    return file_paths
