"""`airforesight episodes`."""

import json
from argparse import Namespace

from airforesight.evaluation.episodes import SuiteOptions, record_of


def run(arguments: Namespace) -> None:
    options = SuiteOptions.from_arguments(arguments, {arguments.suite})
    for seed in arguments.seeds:
        print(json.dumps(record_of(arguments.suite, seed, options)), flush=True)
