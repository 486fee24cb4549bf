"""Every command's options. It imports next to nothing, so that `--help` is instant."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from airforesight.errors import InputError
from airforesight.parallel import cores_for_this_process

MAX_SEEDS = 100_000
_SUITES = ("target", "search", "fuel", "photo", "hazard")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[:300]}: see `{self.prog} --help`.")


def _seeds(text: str) -> range:
    first, _, end = text.partition(":")
    if not (first.isdecimal() and end.isdecimal() and int(first) < int(end) <= 2**63):
        raise argparse.ArgumentTypeError(f"{text!r} is not A:B with A below B, such as 2000000:2000100")
    if int(end) - int(first) > MAX_SEEDS:
        raise argparse.ArgumentTypeError(f"{text!r} is more than {MAX_SEEDS:,} seeds")
    return range(int(first), int(end))


def _within(kind: type[float], lowest: float, highest: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not lowest <= kind(text) <= highest:
            raise argparse.ArgumentTypeError(f"{text} is not from {lowest} to {highest}")
        return kind(text)

    return number


def _setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE, such as map_tokens=4")
    return key.strip().lower().replace("-", "_"), value.strip()


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="airforesight", description="Tell a PX4 drone where to go in words.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    model_help, cores = "a shipped model's name, or a model folder", cores_for_this_process()
    seeds_help, workers = "world seeds from A up to, but not including, B", _within(int, 1, 256)

    def command(name: str, summary: str, among: Any = commands) -> argparse.ArgumentParser:
        description = summary[0].upper() + summary[1:] + "."
        added: argparse.ArgumentParser = among.add_parser(name, help=summary, description=description)
        added.add_argument("--json", action="store_true", help="print JSON on standard output")
        return added

    def vehicle_option(added: argparse.ArgumentParser) -> None:
        added.add_argument(
            "--vehicle",
            choices=("sim", "gazebo", "px4"),
            default="sim",
            help="the embedded simulator (default), PX4 SITL in Gazebo, or a PX4 that is already running",
        )

    def stack_options(added: argparse.ArgumentParser) -> None:
        vehicle_option(added)
        added.add_argument("--model", help=f"{model_help} (default: grounded, or nano in a town)")
        added.add_argument("--params-file", type=Path, metavar="FILE", help="a ROS 2 parameter file")

    fly = command("fly", "start the nodes and fly one instruction; exits with 0 only on arrival")
    fly.add_argument("instruction", nargs="?", help="what to find, and which way (default: the seed's own episode)")
    stack_options(fly)
    fly.add_argument(
        "--seed", type=int, help="the simulated town, or the start on a site (default: 2000000; with --search, 2000010)"
    )
    fly.add_argument("--site", type=Path, metavar="PATH", help="fly over a LAS or LAZ file, or an OpenDroneMap project")
    search = fly.add_mutually_exclusive_group()
    search.add_argument(
        "--search", action="store_const", const="always", default="", help='search an area, as for "a yellow bicycle"'
    )
    search.add_argument(
        "--or-search",
        dest="search",
        action="store_const",
        const="fallback",
        default="",
        help="search for what the navigator does not know, or does not find",
    )
    fly.add_argument("--no-depth", action="store_true", help="fly without depth, and so without avoiding obstacles")
    fly.add_argument("--gui", action="store_true", help="show Gazebo's window")
    fly.add_argument("--watch", action="store_true", help="serve a live page of the flight, to this computer only")
    fly.add_argument("--namespace", default="", help="the ROS namespace (default in simulation: one for this run)")
    fly.add_argument("--out", type=Path, metavar="DIR", help="for this flight's files only (default: under runs/)")

    send = command("send", "give a running stack a goal, and wait for its result; Ctrl-C cancels it")
    sent = send.add_mutually_exclusive_group(required=True)
    sent.add_argument("instruction", nargs="?", help="what to find, and which way")
    for act in ("pause", "resume", "cancel"):
        sent.add_argument(f"--{act}", dest="act", action="store_const", const=act, help=f"{act} the goal under way")
    send.add_argument("--search", action="store_true", help="search the stack's area for it")
    vehicle_option(send)

    doctor = command("doctor", "check this computer and any running stack, and say how to mend what is wrong")
    stack_options(doctor)
    for added in (send, doctor):
        added.add_argument("--namespace", default="", help="the stack's (default in simulation: sim)")

    recording_help = "an .mcap file of the recorder, or a folder with one"
    report = command("report", "make one HTML page of a flight or an evaluation")
    report.add_argument("source", type=Path, metavar="PATH", help=f"{recording_help}; or the --out of `evaluate`")
    report.add_argument("--out", type=Path, metavar="FILE", help="(default: beside the source)")

    replay = command("replay", "decide a recorded flight again, and list where the decisions differ")
    replay.add_argument("recording", type=Path, metavar="PATH", help=recording_help)
    replay.add_argument("--model", default="nano", help=f"{model_help} (default: nano)")
    replay.add_argument("--precision", choices=("auto", "fp32", "fp16", "int8"), default="auto", help="of the policy")
    replay.add_argument("--tolerance-m", type=_within(float, 0, 1000), default=1.0, help="of a waypoint (default: 1)")

    episodes = command("episodes", "print a suite's episodes as JSON Lines")
    episodes.add_argument("--suite", choices=_SUITES, required=True)
    episodes.add_argument("--seeds", type=_seeds, required=True, metavar="A:B", help=seeds_help)

    evaluate = command("evaluate", "fly episodes in simulated time and score them, or score a recorded dataset")
    evaluate.add_argument("--suite", choices=_SUITES)
    evaluate.add_argument("--seeds", type=_seeds, metavar="A:B", help=seeds_help)
    evaluate.add_argument("--episodes", type=Path, metavar="FILE", help="JSON Lines, in place of --suite and --seeds")
    evaluate.add_argument("--model", help=f"{model_help} (default: nano; with --photos, grounded)")
    for added in (episodes, evaluate):
        added.add_argument("--photos", type=Path, metavar="DIR", help="for the photo suite: a YOLO split")
        added.add_argument("--photo-class", metavar="NAME", help="names the split's class, or chooses one of several")
        added.add_argument("--unseen-class", action="store_true", help="targets of classes that nano never saw")
    evaluate.add_argument(
        "--control",
        choices=("blind", "absent", "frontier", "no-fuel-monitor", "fixed-return", "unlimited-battery"),
        help="black frames; no target; a search without semantics; no turning home; turning at 30%%; no limit",
    )
    evaluate.add_argument(
        "--set", type=_setting, action="append", default=[], metavar="KEY=VALUE", help="a parameter of the search"
    )
    evaluate.add_argument("--baseline", choices=("random", "fixed"), help="fly this in place of the model's policy")
    evaluate.add_argument("--assist", choices=("l1",), help="give OpenUAV's hints from the true route at each decision")
    evaluate.add_argument("--wording", choices=("unseen",), help="word the suite in forms that training never uses")
    evaluate.add_argument("--precision", choices=("auto", "fp32", "int8"), default="auto", help="of the policy")
    evaluate.add_argument("--workers", type=workers, default=cores, help="processes (default: one a core)")
    evaluate.add_argument("--out", type=Path, metavar="DIR", help="for the scores; run it again to resume")

    aerialvln = command("aerialvln", "score an agent's actions on a split of AerialVLN")
    aerialvln.add_argument("split", type=Path, metavar="SPLIT", help="the annotations, such as val_seen.json")
    aerialvln.add_argument("actions", type=Path, metavar="ACTIONS", help="JSON, from each episode_id to its actions")
    aerialvln.add_argument("--step-budget", type=_within(int, 1, 5000), default=500, help="(default: %(default)s)")

    predict = command("predict", "make one decision from five images; the waypoint is (forward, left, up) in metres")
    predict.add_argument("instruction")
    predict.add_argument(
        "--images", type=Path, required=True, metavar="DIR", help="front, left, right, rear and down.png"
    )
    predict.add_argument("--height-m", type=_within(float, 0, 500), default=20.0, help="of the cameras (default: 20)")
    predict.add_argument("--model", default="nano", help=f"{model_help} (default: nano)")

    detect = command("detect", "find objects in photographs by noun phrase, with coordinates for geotagged ones")
    detect.add_argument("images", type=Path, nargs="+", metavar="IMAGE")
    detect.add_argument(
        "--query", action="append", required=True, metavar="TEXT", help='such as "red car"; give it again for more'
    )
    detect.add_argument("--min-score", type=_within(float, 0, 1), metavar="S", help="the least probability to report")
    detect.add_argument("--out", type=Path, metavar="DIR", help="for the images with their boxes, and the JSON")
    detect.add_argument("--threads", type=workers, default=cores, help="CPU threads (default: one a core)")

    def dataset_options(added: argparse.ArgumentParser, *, required: bool) -> None:
        data_help = "a folder of episodes in OpenUAV's layout; give it again for more"
        added.add_argument("--data", type=Path, action="append", required=required, metavar="DIR", help=data_help)
        added.add_argument("--split", type=Path, metavar="FILE", help="use only the episodes of this OpenUAV split")

    dataset_options(evaluate, required=False)

    collect = command("collect", "record the teacher's flights in the simulator, in OpenUAV's layout")
    collect.add_argument("--seeds", type=_seeds, required=True, metavar="A:B", help=seeds_help)
    collect.add_argument("--out", type=Path, required=True, metavar="DIR", help="the dataset to make, or add to")
    collect.add_argument("--workers", type=workers, default=cores, help="processes (default: one a core)")

    convert = command("convert", "turn ROS 2 bags of flights to one target into episodes in OpenUAV's layout")
    convert.add_argument("bags", type=Path, nargs="+", metavar="BAG", help="MCAP or sqlite; one flight each")
    convert.add_argument("--instruction", required=True, help="as it would be given at the flight's start")
    convert.add_argument("--target", required=True, help='a few words for the detector, such as "red truck"')
    convert.add_argument("--odometry", metavar="TOPIC", help="the vehicle's pose, if the bag has several")
    convert.add_argument("--cameras", metavar="VIEWS", help="those of a smaller rig, such as front,left,right")
    convert.add_argument("--out", type=Path, required=True, metavar="DIR", help="the dataset to make, or add to")

    annotate = command("annotate", "label a dataset's frames for the map losses; run it again to resume")
    dataset_options(annotate, required=True)
    annotate.add_argument("--detector", default="google/owlvit-base-patch32", help="(default: %(default)s)")
    annotate.add_argument("--segmenter", default="facebook/sam-vit-base", help="any SAM (default: %(default)s)")
    annotate.add_argument("--threshold", type=_within(float, 0, 1), help="the least score of a box that is kept")
    annotate.add_argument("--endpoint", metavar="URL", help="an OpenAI-compatible API that names the categories")
    annotate.add_argument("--language-model", metavar="NAME", help="the endpoint's model")
    annotate.add_argument("--picture", type=Path, metavar="FILE", help="a PNG of some of the maps")

    train = command("train", "train a model and export it; run it again to resume")
    train.add_argument("--out", type=Path, required=True, metavar="DIR", help="the model folder to make")
    start = train.add_mutually_exclusive_group()
    start.add_argument(
        "--preset", choices=("nano", "grounded", "onboard", "paper"), default="nano", help="(default: nano)"
    )
    start.add_argument("--from", dest="parent", metavar="MODEL", help="go on from this model's design and weights")
    start.add_argument("--encoders", metavar="MODEL", help="train a new nano on this one's pretrained encoders")
    dataset_options(train, required=False)
    train.add_argument(
        "--set", type=_setting, action="append", default=[], metavar="KEY=VALUE", help="see docs/training.md"
    )
    train.add_argument("--max-minutes", type=_within(float, 0, math.inf), help="save and stop after this long")
    train.add_argument(
        "--workers", type=_within(int, 0, 256), default=min(cores // 2, 8), help="processes that prepare data"
    )

    export = command("export", "write a model's ONNX graphs from its weights")
    export.add_argument("model", help=model_help)
    dataset_options(export, required=False)

    compile_ = command("compile", "build and cache a model's TensorRT plan for this machine")
    compile_.add_argument("--model", default="nano", help=f"{model_help} (default: nano)")
    compile_.add_argument("--precision", choices=("fp32", "fp16", "int8"), default="fp16", help="(default: fp16)")
    compile_.add_argument("--search", action="store_true", help="download and prepare the detector's models instead")
    compile_.add_argument("--out", type=Path, metavar="FILE", help="also write the plan here")

    bench = command("bench", "time each part beside its baseline")
    bench.add_argument("names", nargs="*", metavar="NAME", help="such as decision or latency: see docs/benchmarks.md")
    bench.add_argument("--model", default="nano", help=f"{model_help} (default: nano)")
    bench.add_argument("--threads", type=workers, default=1, help="for ours and the baseline alike (default: 1)")

    energy = commands.add_parser("energy", help="fit an aircraft's power model, or predict a flight's energy")
    actions = energy.add_subparsers(dest="action", required=True, metavar="ACTION")
    log_help, kilograms = "a CSV file, a PX4 ULog or a ROS 2 bag", _within(float, 0, 500)
    fit = command("fit", "fit a power profile to one aircraft's flights, and score it on each left out", actions)
    fit.add_argument("logs", type=Path, nargs="+", metavar="LOG", help=f"{log_help}; one flight each")
    fit.add_argument("--out", type=Path, required=True, metavar="FILE", help="the profile to write, as JSON")
    fit.add_argument("--mass-kg", type=_within(float, 0.02, 500), help="with battery, no payload (default: fitted)")
    forecast = command("predict", "estimate a flight's energy, and bound it, from its motion alone", actions)
    forecast.add_argument("profile", type=Path, metavar="FILE", help="what `energy fit` wrote")
    forecast.add_argument("log", type=Path, metavar="LOG", help=log_help)
    for action in (fit, forecast):
        action.add_argument("--payload-kg", type=kilograms, help="where a log does not give it (default: 0)")
        action.add_argument(
            "--wind-m-s",
            type=_within(float, -50, 50),
            nargs=2,
            metavar=("EAST", "NORTH"),
            help="the air's velocity, where a log does not give it (default: 0 0)",
        )
    return parser
