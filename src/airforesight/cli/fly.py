"""`airforesight fly`."""

import json
import math
import os
import time
from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from subprocess import Popen
from typing import TYPE_CHECKING, Any

import numpy as np

from airforesight.cli.answer import EXIT_CODES, Answer
from airforesight.common.outputs import check_unused
from airforesight.engine.images import png_of
from airforesight.errors import InputError
from airforesight.evaluation.flight_log import FlightLog
from airforesight.evaluation.picture import draw_flight
from airforesight.files import write_atomically
from airforesight.flight.goal import Outcome
from airforesight.geometry.frames import Array
from airforesight.nodes.bringup import SIMULATORS, Stack, is_simulated
from airforesight.nodes.supervisor import running
from airforesight.progress import console, status_line
from airforesight.sim.episodes import build_episode
from airforesight.sim.suites import AnyEpisode

if TYPE_CHECKING:
    from airforesight.nodes.watcher import Watcher

_DISCOVERY_TIMEOUT_S, _CANCEL_TIMEOUT_S = 60.0, 12.0
_OUTPUT_PATTERNS = ("result.json", "nodes.log", "flight.png", "belief.png", "find-[0-9]*.png")


def run(arguments: Namespace) -> Answer:
    simulated = is_simulated(arguments.vehicle)
    out = arguments.out or Path("runs") / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"
    check_unused(out, _OUTPUT_PATTERNS)
    stack = Stack.plan(
        arguments.vehicle,
        instruction=arguments.instruction,
        model=arguments.model,
        params_file=arguments.params_file,
        namespace=arguments.namespace or (f"sim_{os.getpid()}" if simulated else ""),
        seed=arguments.seed,
        site=arguments.site,
        no_depth=arguments.no_depth,
        gui=arguments.gui,
        search=arguments.search,
        recordings=out,
    )
    instruction = arguments.instruction
    if instruction is None and not simulated:
        raise InputError("a real vehicle needs an instruction: say what to find, and which way.")
    # Done before the nodes start, this also compiles the renderer once for all of them.
    episode = build_episode(stack.parameters.simulator) if simulated else None
    if episode and instruction is None:
        instruction = episode.instruction
    if instruction is None:
        raise InputError('a site needs an instruction: say what to find, as in "the red car".')
    out.mkdir(parents=True, exist_ok=True)
    # Exclusive creation: of two flights that start together with one --out, the second stops here.
    (out / "nodes.log").touch(exist_ok=False)

    from airforesight.nodes.watcher import watching

    console.print(f"{instruction}\nStarting {', '.join(stack.nodes)} in the namespace {stack.namespace}.")
    with (
        running(stack, out / "nodes.log") as processes,
        watching(stack, instruction) as watcher,
        _shown(stack, watcher) if arguments.watch else nullcontext(),
    ):
        result, message = _see_through(watcher, processes, out / "nodes.log")
    fields = {"result": result, "message": message, "instruction": instruction, "backend": watcher.log.backend}
    return _account(fields, watcher.log, episode, out)


@contextmanager
def _shown(stack: Stack, watcher: "Watcher") -> Iterator[None]:
    from airforesight.review import page, server, story

    watcher.tell(told := story.Story(stack.namespace))
    with server.serving(page.of_flight(stack.about, [], live=True), told) as address:
        console.print(f"Watch it at {address}")
        yield


def _see_through(watcher: "Watcher", processes: Mapping[str, "Popen[bytes]"], log: Path) -> tuple[str, str]:
    """Follows the goal to its end, or ends it. Returns the result and its sentence."""

    def dead() -> list[str]:
        return [node for node, process in processes.items() if process.poll() is not None and node != "recorder"]

    def unheard() -> bool:
        return not watcher.accepted and time.monotonic() - started_s > _DISCOVERY_TIMEOUT_S

    started_s = time.monotonic()
    with status_line() as show:

        def follow(until: Callable[[], object]) -> None:
            def done() -> bool:
                feedback = watcher.feedback
                note = f"{feedback.path_length_m:.0f} m flown, battery {watcher.log.charge:.0%}"
                note += f", stop belief {feedback.stop_probability:.2f}" * (feedback.phase == "navigate")
                show(feedback.phase.replace("_", " "), feedback.detail or note)
                return bool(watcher.result or until())

            watcher.spin_until(done)

        follow(lambda: watcher.stop_requested or watcher.log.collided or dead() or unheard())
        if watcher.accepted and not watcher.result and not {"mission", *SIMULATORS} & set(dead()):
            watcher.cancel()
            deadline_s = time.monotonic() + _CANCEL_TIMEOUT_S
            follow(lambda: time.monotonic() > deadline_s)

    if watcher.log.collided:
        return "collided", "The vehicle hit something."
    if nodes := dead():
        refusals = [line for line in log.read_text(errors="replace").splitlines() if line.startswith("airforesight: ")]
        if refusals:
            raise InputError(refusals[0].removeprefix("airforesight: "))
        return Outcome.FAULT.value, f"The {nodes[0]} node died: see {log}."
    if watcher.result and watcher.outcome:
        return watcher.outcome.value, watcher.result.message
    if unheard():
        return (
            Outcome.FAULT.value,
            "The mission node never answered: check that DDS is allowed on the loopback interface.",
        )
    return Outcome.CANCELLED.value, "The flight was interrupted."


def _saved_finds(log: FlightLog, out: Path, *, in_town: bool) -> list[dict[str, Any]]:
    """A simulated flight is told in the town's frame, and PX4's starts where the vehicle does."""
    shift_m = log.samples[0].odometry.pose.position_m - log.start_m if in_town and log.samples else 0.0
    saved = []
    for number, find in enumerate(log.finds, 1):
        write_atomically(picture := out / f"find-{number}.png", find.png)
        position = (find.position_m + shift_m).round(3).tolist()
        saved.append({"description": find.description, "position": position, "picture": str(picture)})
    return saved


def _describe_stop(fields: dict[str, Any], episode: AnyEpisode, stop_m: Array, claimed_m: Array) -> str:
    """Adds what the simulator knows of the stop, or of the first find, to `fields`, and returns it as a sentence."""
    subject = "The find is" if fields.get("finds") else "Stopped"
    if episode.target_m is None:
        fields["final_lat_lon_deg"] = [round(angle_deg, 7) for angle_deg in episode.to_lat_lon_deg(stop_m)]
        return "{} at {:.6f}, {:.6f}.".format(subject, *episode.to_lat_lon_deg(claimed_m))
    error_m = math.dist(claimed_m, episode.target_m)
    fields["navigation_error_m"] = round(error_m, 2)
    world = "town" if episode.suite != "photo" else "world"
    sentence = f"{subject} {error_m:.1f} m from the {episode.description} of simulated {world} {episode.seed}."
    if nearest := min(episode.world.things, key=lambda item: math.dist(item.position_m, claimed_m), default=None):
        fields["nearest"] = str(nearest.description)
        if nearest.description != episode.description:
            sentence += f" The nearest thing is the {nearest.description}."
    return sentence


def _account(fields: dict[str, Any], log: FlightLog, episode: AnyEpisode | None, out: Path) -> Answer:
    fields |= log.pace()
    lines = [fields["message"]]
    if log.range_m is not None:
        fields |= {"range_m": round(log.range_m), "battery_left": round(log.charge, 3)}
    if log.belief is not None:
        write_atomically(out / "belief.png", png_of(log.belief))
        fields["belief"] = str(out / "belief.png")
    if log.finds or log.belief is not None:
        fields["finds"] = _saved_finds(log, out, in_town=episode is not None)
    if log.samples:
        stop_m = log.stop.position_m
        fields |= {"final_position": stop_m.round(3).tolist(), "picture": str(out / "flight.png")}
        if episode:
            fields |= {"collided": log.collided, "real_time_factor": log.real_time_factor()}
            claimed_m = np.array(fields["finds"][0]["position"]) if fields.get("finds") else stop_m
            lines.append(_describe_stop(fields, episode, stop_m, claimed_m))
        write_atomically(
            out / "flight.png", draw_flight(log.track_m, [fields["instruction"], " ".join(lines)], episode, log.stop)
        )
        lines.append(f"Picture: {fields['picture']}")
    if "decisions_per_s" in fields:
        pace = "{decisions_per_s} decisions a second on {backend}, {dropped_camera_sets} camera sets dropped."
        lines.insert(-1, pace.format(**fields))
    lines += [f"The {each['description']}: {each['picture']}" for each in fields.get("finds", ())]
    if log.recording:
        fields["recording"] = log.recording
        lines.append(f"Recording: {log.recording}")
    write_atomically(out / "result.json", json.dumps(fields, indent=2).encode())
    return Answer(fields, "\n".join([*lines, f"Result: {fields['result']}"]), EXIT_CODES.get(fields["result"], 1))
