"""`airforesight replay`."""

from argparse import Namespace
from dataclasses import asdict

from airforesight.cli.answer import Answer
from airforesight.engine.manifest import ModelFolder
from airforesight.errors import InputError
from airforesight.recording.reader import open_recording
from airforesight.review.replay import Comparison, replay

_LINES = 20


def run(arguments: Namespace) -> Answer:
    model = ModelFolder.open(arguments.model)
    model.verify()
    with open_recording(arguments.recording) as recording:
        about, compared = recording.about, list(replay(recording, model, {"precision": arguments.precision}))
        if not compared:
            raise InputError("it holds no decision of the navigator: give a flight that took off, and did not search.")
    stop_above = about.parameters["mission"]["stop_probability"]
    differing = [each for each in compared if each.differs(arguments.tolerance_m, stop_above)]
    fields = {
        "recorded_weights": about.weights,
        "weights": model.manifest.fingerprint,
        "decisions": len(compared),
        "differing": len(differing),
        "largest_shift_m": max(each.shift_m or 0.0 for each in compared),
        "differences": [asdict(each) for each in differing],
        "warnings": recording.warnings,
    }
    title = (
        "{differing} of {decisions} decisions differ between the recording ({recorded_weights}) and today ({weights}). "
        "The waypoint moves by up to {largest_shift_m:.2f} m."
    )
    more = [f"and {len(differing) - _LINES} more, which --json lists."] * (len(differing) > _LINES)
    lines = [title.format(**fields), *map(_in_words, differing[:_LINES]), *more, *recording.warnings]
    return Answer(fields, "\n".join(lines))


def _in_words(each: Comparison) -> str:
    where = "{:7.1f} s, at ({:.0f}, {:.0f}, {:.0f}): ".format(each.time_s, *each.position)
    if each.shift_m is None:
        return f"{where}no decision, as {each.refusal}"
    return (
        f"{where}the waypoint moves {each.shift_m:.1f} m, "
        f"and the stop belief from {each.recorded_stop_probability:.2f} to {each.stop_probability:.2f}"
    )
