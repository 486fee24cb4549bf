"""`airforesight send`."""

import math
import signal
from argparse import Namespace

from airforesight.cli.answer import EXIT_CODES, Answer
from airforesight.installation import require_ros
from airforesight.progress import status_line


def run(arguments: Namespace) -> Answer:
    require_ros()
    from airforesight.nodes.client import Client

    # Whatever ends this command also cancels its goal, unless that is a low-battery return.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with Client(arguments.vehicle, arguments.namespace) as client:
        if arguments.act:
            done = getattr(client, arguments.act)()
            refusal = f"There is no goal to {arguments.act}, or it is a low-battery return, which only the pilot ends."
            return Answer({"done": done}, "Done." if done else refusal, int(not done))
        with status_line() as show:
            result = client.navigate(
                arguments.instruction,
                search=arguments.search,
                on_progress=lambda now: show(now.phase, now.detail or f"{now.path_length_m:.0f} m flown"),
            )
    finds = [{"description": each.description, "position": each.position_m.round(3).tolist()} for each in result.finds]
    fields = {
        "result": result.outcome.value,
        "message": result.message,
        "final_position": result.position_m.round(3).tolist() if math.isfinite(result.position_m[0]) else None,
        "path_length_m": round(result.path_length_m, 2),
        "finds": finds,
    }
    return Answer(fields, f"{result.message}\nResult: {result.outcome.value}", EXIT_CODES.get(result.outcome.value, 1))
