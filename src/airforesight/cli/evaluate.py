"""`airforesight evaluate`."""

import json
from argparse import Namespace
from dataclasses import asdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from airforesight.cli.answer import Answer
from airforesight.common.outputs import add_png_marker, check_replaceable, match_header
from airforesight.engine.choice import check_precision
from airforesight.engine.manifest import INT8_POLICY, ModelFolder
from airforesight.engine.words import Words
from airforesight.errors import InputError
from airforesight.evaluation.code_fingerprint import compute_code_fingerprint
from airforesight.evaluation.episodes import Assignment, SuiteOptions, read_assignments
from airforesight.evaluation.fuel_runner import CONTROLS
from airforesight.evaluation.journal import SCORES, SUMMARY, Journal, archive_stale_results, claim_directory
from airforesight.evaluation.runner import Conditions, fly_and_score
from airforesight.evaluation.scores import Score, summarise, table_of
from airforesight.evaluation.search_runner import settings_of
from airforesight.files import write_atomically
from airforesight.flight.search import SearchSettings
from airforesight.parallel import Shard, map_in_workers
from airforesight.perception.model_store import prepare_models
from airforesight.progress import console, progress_bar

_PICTURE, _PICTURE_MARKER = "maps.png", "airforesight evaluate"
_CONTROLS = {
    "target": ("blind", "absent"),
    "search": ("blind", "absent", "frontier"),
    "fuel": tuple(CONTROLS),
    "photo": ("blind", "absent"),
}


def run(arguments: Namespace) -> Answer | None:
    by_seed = bool(arguments.suite and arguments.seeds)
    ways = [bool(arguments.suite or arguments.seeds), bool(arguments.episodes), bool(arguments.data)]
    if sum(ways) != 1 or ways[0] != by_seed or (arguments.split and not arguments.data):
        raise InputError("it is unclear which episodes to score: give --suite with --seeds, or --episodes, or --data.")
    if arguments.wording and not by_seed:
        raise InputError("--wording rewords the suite's own instructions: give it with --suite and --seeds.")
    arguments.model = arguments.model or ("grounded" if arguments.photos else "nano")
    model = ModelFolder.open(arguments.model)
    check_precision(model, precision := arguments.precision)
    if precision == "auto":
        precision = "int8" if model.holds(INT8_POLICY) and not arguments.data else "fp32"
    conditions = Conditions(arguments.control, arguments.baseline, arguments.assist, arguments.wording, precision)
    world = "recorded flights, open loop" if arguments.data else "airforesight simulator"
    stamp = {"world": world, "weights": model.manifest.fingerprint} | asdict(conditions)
    stamp |= {"search": dict(arguments.set)} if arguments.set else {}
    if arguments.data:
        model.design.require_pixel_input()
        SuiteOptions.from_arguments(arguments, set())
        return _open_loop(arguments, model, stamp)
    if not arguments.out and Shard.here().processes > 1:
        raise InputError("several processes share their scores through a folder: give --out.")
    with TemporaryDirectory() as scratch:
        return _closed_loop(arguments, model, conditions, stamp, arguments.out or Path(scratch))


def _closed_loop(
    arguments: Namespace, model: ModelFolder, conditions: Conditions, stamp: dict[str, Any], out: Path
) -> Answer | None:
    if arguments.episodes:
        assignments = read_assignments(arguments.episodes, Words(model))
        if (out / SCORES).exists() and (out / SCORES).samefile(arguments.episodes):
            raise InputError(f"the scores would overwrite {arguments.episodes}: choose another folder for --out.")
    else:
        assignments = [Assignment(suite=arguments.suite, seed=seed) for seed in arguments.seeds]
    model.verify()
    suites: set[str] = {assignment.suite for assignment in assignments}
    options = SuiteOptions.from_arguments(arguments, suites)
    _check_options(arguments, model, suites)
    if options.photos:
        options.build_episode("photo", assignments[0].seed)
    stamp |= {name: value for name, value in asdict(options).items() if value}
    code_fingerprint = _prepare_output_directory(out, stamp, model)
    shard, journal, successes = Shard.here(), Journal(out, code_fingerprint), 0
    mine = shard.of(assignments)
    left = [each for each in mine if journal.get(each) is None]
    with progress_bar("episodes", len(mine), len(mine) - len(left)) as advance:
        flights = map_in_workers(
            partial(fly_and_score, model, conditions, search=dict(arguments.set), options=options),
            left,
            arguments.workers,
        )
        for flown, (assignment, score) in enumerate(flights, 1):
            journal.add(assignment, score)
            successes += score.success
            advance(f"{successes} of {flown} succeeded")
    if not shard.is_first:
        return None

    scores, seeds = journal.wait_for(assignments), [each.seed for each in assignments]
    fields: dict[str, Any] = summarise(scores) | stamp
    fields |= {"model": arguments.model, "seeds": f"{min(seeds)}:{max(seeds) + 1}", "code": code_fingerprint}
    # A long evaluation leaves time for another program to create one of the result files.
    claim_directory(out, stamp)
    return _summed_up(scores, fields, out)


def _prepare_output_directory(directory: Path, stamp: dict[str, Any], model: ModelFolder) -> str:
    """Claims `directory`, archives the results of other code in it, and returns this code's fingerprint."""
    code_fingerprint = compute_code_fingerprint(model.manifest)
    claim_directory(directory, stamp)
    if Shard.here().is_first and (archive := archive_stale_results(directory, code_fingerprint)):
        console.print(f"Other code computed the results in {directory}. They are now in {archive}.")
    return code_fingerprint


def _summed_up(scores: list[Score], fields: dict[str, Any], out: Path) -> Answer:
    write_atomically(out / SCORES, "".join(json.dumps(asdict(score)) + "\n" for score in scores).encode())
    write_atomically(out / SUMMARY, json.dumps(fields, indent=2).encode())
    return Answer(fields, f"{_title(fields)}\n{table_of(fields)}")


def _check_options(arguments: Namespace, model: ModelFolder, suites: set[str]) -> None:
    for suite in sorted(suites):
        if arguments.control and suite not in _CONTROLS:
            raise InputError(f"--control {arguments.control} is not for the {suite} suite: leave it out.")
        if arguments.control and arguments.control not in _CONTROLS[suite]:
            known = ", ".join(filter(None, _CONTROLS[suite]))
            raise InputError(f"--control {arguments.control} is not for the {suite} suite: use one of {known}.")
    if arguments.set and suites != {"search"}:
        raise InputError("--set is for the search suite: leave it out.")
    if (arguments.baseline or arguments.assist or arguments.wording) and suites != {"target"}:
        raise InputError("--baseline, --assist and --wording are for the target suite: leave them out.")
    if model.design.reads_tracks and (arguments.baseline or "fuel" in suites):
        raise InputError("--baseline and the fuel suite need a model that reads frames: give --model nano.")
    search = SearchSettings.parse(settings_of(arguments.control, dict(arguments.set)), "search")
    if model.design.reads_tracks or ("search" in suites and not search.endpoint):
        prepare_models(search.backend)


def _open_loop(arguments: Namespace, model: ModelFolder, stamp: dict[str, Any]) -> Answer:
    if arguments.control or arguments.baseline or arguments.set:
        raise InputError("--control, --baseline and --set need a flight: leave them out with --data.")
    # These import PyTorch, which flying episodes does not need.
    from airforesight.learning.data.dataset import find_episodes
    from airforesight.learning.open_loop import score_recordings

    folders, out = find_episodes(arguments.data, arguments.split), arguments.out
    stamp |= {"data": [str(each) for each in arguments.data], "split": arguments.split and str(arguments.split)}
    if out:
        check_replaceable(out / _PICTURE, match_header(_PICTURE_MARKER))
        stamp |= {"code": _prepare_output_directory(out, stamp, model)}
    scores, picture = score_recordings(model, folders, arguments.workers // 2, assisted=bool(arguments.assist))
    fields = scores | {"model": arguments.model} | stamp
    if out and Shard.here().is_first:
        write_atomically(out / SUMMARY, json.dumps(fields, indent=2).encode())
        if picture:
            write_atomically(out / _PICTURE, add_png_marker(picture, _PICTURE_MARKER))
    shown = scores | {"skipped": len(scores["skipped"])}
    lines = [
        f"  {name:<21}{'accuracy {accuracy:g}'.format(**each) if isinstance(each, dict) else each}"
        for name, each in shown.items()
        if each is not None
    ]
    return Answer(fields, "\n".join([_title(fields), *lines]))


def _title(fields: dict[str, Any]) -> str:
    pilot = f"The {fields['baseline']} baseline" if fields["baseline"] else f"{fields['model']} ({fields['weights']})"
    pilot = "The search" if "likely" in fields else pilot
    notes = [
        f"{name} {fields[name]}"
        for name in ("seeds", "photos", "unseen_class", "control", "wording", "search")
        if fields.get(name)
    ]
    assistance = "with L1 assistance" if fields["assistance"] else "unassisted"
    return ", ".join([f"{pilot}: {fields['world']}", *notes, assistance])
