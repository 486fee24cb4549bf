"""`airforesight convert`."""

from argparse import Namespace
from pathlib import Path

from airforesight.cli.answer import Answer
from airforesight.errors import InputError
from airforesight.flight.captures import CaptureSettings
from airforesight.language.instruction import read_bearing
from airforesight.learning.data.bags import convert
from airforesight.learning.data.dataset import Skipped
from airforesight.progress import progress_bar

MAX_TARGET_CHARACTERS = 100


def run(arguments: Namespace) -> Answer:
    read_bearing(arguments.instruction)
    target = arguments.target.strip()
    if not (target.isprintable() and 0 < len(target) <= MAX_TARGET_CHARACTERS):
        raise InputError(f'--target is a name of up to {MAX_TARGET_CHARACTERS} characters: try "red truck".')
    rig = CaptureSettings.parse({"cameras": arguments.cameras} if arguments.cameras else {}, "the rig")
    skipped, conversions = Skipped(), []
    with progress_bar("bags", len(arguments.bags)) as advance:
        for bag in arguments.bags:
            folder = arguments.out / "flights" / _name_of(bag)
            try:
                if folder.exists():
                    raise InputError(f"{folder} exists: delete it, or rename the bag.")
                conversions.append(convert(bag, folder, arguments.instruction, target, arguments.odometry, rig))
            except InputError as error:
                if len(arguments.bags) == 1:
                    raise InputError(f"{bag} cannot be used, as {error}") from None
                skipped.add(bag, error)
            advance("")
    if not conversions:
        raise InputError("none of the bags can be used: mend those that are named above.")
    kept = sum(conversion.frame_count for conversion in conversions)
    dropped = sum(conversion.dropped_set_count for conversion in conversions)
    warnings = [warning for conversion in conversions for warning in conversion.warnings]
    fields = {"dataset": str(arguments.out), "episodes": len(conversions), "frames": kept, "skipped": skipped.reasons}
    text = "Added {episodes} episodes with {frames} frames to {dataset}.".format(**fields)
    text += f" {dropped} sets of frames were dropped, each for an image that cannot be used." if dropped else ""
    fields |= {"dropped_sets": dropped, "warnings": warnings}
    return Answer(fields, "\n".join([text + skipped.sentence(), *warnings]))


def _name_of(bag: Path) -> str:
    """A leading dot would hide the episode."""
    return (bag.resolve().name if bag.is_dir() else bag.stem).lstrip(".")
