"""`airforesight annotate`."""

from argparse import Namespace
from typing import Any

from airforesight.cli.answer import Answer
from airforesight.common.outputs import add_png_marker, check_replaceable, match_header
from airforesight.engine.chat import EndpointError
from airforesight.errors import InputError
from airforesight.files import write_atomically
from airforesight.learning.annotation.annotate import Method
from airforesight.learning.annotation.categories import Endpoint, local_categories
from airforesight.learning.annotation.dataset import annotate_all
from airforesight.learning.annotation.labeller import Labeller
from airforesight.learning.data.dataset import find_episodes
from airforesight.learning.devices import start_accelerator
from airforesight.learning.map_scores import scores_of, sheet
from airforesight.parallel import Shard, cores_for_this_process

_PICTURE_MARKER = "airforesight annotate"


def run(arguments: Namespace) -> Answer:
    if bool(arguments.endpoint) != bool(arguments.language_model):
        raise InputError("--endpoint and --language-model go together: give both, or neither.")
    if arguments.picture:
        check_replaceable(arguments.picture, match_header(_PICTURE_MARKER))
    categories_of = (
        Endpoint(arguments.endpoint, arguments.language_model).categories if arguments.endpoint else local_categories
    )
    folders = find_episodes(arguments.data, arguments.split)
    accelerator = start_accelerator(cores_for_this_process())
    labeller = Labeller(arguments.detector, arguments.segmenter, arguments.threshold, accelerator)
    method = Method(
        detector=arguments.detector,
        segmenter=arguments.segmenter,
        threshold=labeller.threshold,
        language_model=arguments.language_model,
    )
    try:
        tally = annotate_all(folders, method, labeller, categories_of)
    except EndpointError as error:
        raise InputError(str(error)) from None
    if not tally.episodes:
        raise InputError("none of the episodes can be annotated: mend those that are named above.")

    fields: dict[str, Any] = {"episodes": tally.episodes, "frames": tally.frames, "new_frames": tally.new_frames}
    text = "{episodes} episodes are model-labelled: {frames} frames, {new_frames} of them new.".format(**fields)
    fields |= {"method": method.model_dump(), "skipped": tally.skipped.reasons}
    if tally.confusion.any():
        fields["against_simulator"] = scores = scores_of(tally.confusion)
        text += f" {scores['accuracy']:.0%} of map cells agree with the simulator's labels."
    if arguments.picture and Shard.here().is_first:
        write_atomically(arguments.picture, add_png_marker(sheet(tally.rows), _PICTURE_MARKER))
    return Answer(fields, text + tally.skipped.sentence())
