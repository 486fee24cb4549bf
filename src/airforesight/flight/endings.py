"""When a goal that is being flown has its answer."""

from airforesight.flight.goal import Goal, Outcome
from airforesight.flight.mission_settings import MissionSettings
from airforesight.flight.signals import NavigatorState, Report, SearchState

Ending = tuple[Outcome, str]

REMEDY = "check the description and the bearing."


def of_navigation(goal: Goal, report: Report[NavigatorState] | None, settings: MissionSettings) -> Ending | None:
    if goal.stop_votes >= settings.stop_votes:
        return Outcome.ARRIVED, "arrived at the target."
    if report and (report.goal_id, report.state) == (goal.id, NavigatorState.EXHAUSTED):
        return Outcome.NOT_FOUND, report.detail
    if goal.range_m > settings.max_range_m:
        return Outcome.NOT_FOUND, f"no target was seen within {settings.max_range_m:.0f} m: {REMEDY}"
    if goal.path_length_m > settings.max_path_m:
        return Outcome.NOT_FOUND, f"no target was reached in {settings.max_path_m:.0f} m of flight: {REMEDY}"
    return None


def of_search(goal: Goal, report: Report[SearchState] | None) -> Ending | None:
    said = [each.in_words(goal.start.position_m) for each in goal.finds]
    if goal.finds and not goal.finds[-1].left:
        return Outcome.ARRIVED, " ".join(said)
    if report and (report.goal_id, report.state) == (goal.id, SearchState.EXHAUSTED):
        return Outcome.NOT_FOUND, " ".join([*said, report.detail[:1].upper() + report.detail[1:]])
    return None
