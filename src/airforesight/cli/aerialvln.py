"""`airforesight aerialvln`."""

from argparse import Namespace

from airforesight.cli.answer import Answer
from airforesight.errors import InputError
from airforesight.evaluation.aerialvln.actions import Action
from airforesight.evaluation.aerialvln.annotations import read_actions, read_episodes
from airforesight.evaluation.aerialvln.scoring import score_actions
from airforesight.evaluation.scores import summarise, table_of

_NEED_A_SIMULATOR = ("collision_rate",)


def run(arguments: Namespace) -> Answer:
    episodes, actions = read_episodes(arguments.split), read_actions(arguments.actions)
    if missing := [each.episode_id for each in episodes if each.episode_id not in actions]:
        raise InputError(
            f"{arguments.actions} lacks {len(missing)} of the {len(episodes)} episodes, such as {missing[0][:60]!r}: "
            "give each its actions, if only an empty list."
        )
    scores = [
        score_actions(episode, list(map(Action, actions[episode.episode_id])), arguments.step_budget)
        for episode in episodes
    ]
    fields = summarise(scores, without=_NEED_A_SIMULATOR) | {"step_budget": arguments.step_budget}
    return Answer(fields, f"{arguments.split}, with {arguments.step_budget} steps\n{table_of(fields)}")
