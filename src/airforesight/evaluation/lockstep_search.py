"""Lockstep flight with the search node. An endpoint answers as late in simulated time as it does on the clock."""

import time

from airforesight.datatypes.tracks import TrackUpdate
from airforesight.engine.manifest import ModelFolder
from airforesight.evaluation.lockstep import Shot
from airforesight.evaluation.lockstep_perception import PerceptionLockstep
from airforesight.flight.perception import Models
from airforesight.flight.search import STEER_PERIOD_S, Search, open_district_scorer
from airforesight.flight.signals import Pilot
from airforesight.parameters import Parameters
from airforesight.search.find import Find
from airforesight.search.reasoning import Look, Reading, Reasoner, consult
from airforesight.sim.simulator import TICK_S
from airforesight.sim.suites import BaseEpisode


class SearchLockstep(PerceptionLockstep):
    def __init__(
        self,
        episode: BaseEpisode,
        model: ModelFolder,
        parameters: Parameters,
        reasoner: Reasoner | None = None,
        models: Models | None = None,
        *,
        blind: bool = False,
    ) -> None:
        """`reasoner` answers for the search's `endpoint`, and is needed only if that is set."""
        super().__init__(episode, model, parameters, models, blind=blind)
        self.search, self._reasoner = Search(parameters.search, open_district_scorer(parameters.search)), reasoner
        self._answer: tuple[float, Look, Reading] | None = None

    def think(self, look: Look) -> tuple[Reading, float]:
        """The reading, and how long it took."""
        assert self._reasoner is not None
        started_s = time.perf_counter()
        return consult(self._reasoner, look), time.perf_counter() - started_s

    def on_track_update(self, update: TrackUpdate) -> None:
        super().on_track_update(update)
        if self._runs("search"):
            self._report_finds(self.search.on_track_update(update))

    def _report_finds(self, finds: list[Find]) -> None:
        for find in finds:
            self.mission.on_find(self.mission.goal.id, find)

    def _show(self, shot: Shot) -> None:
        super()._show(shot)
        if self._runs("search"):
            self._feed_depth(self.search.captures, shot)

    def _decide(self) -> None:
        super()._decide()
        search, now_s = self.search, self.now_s
        if not self._runs("search"):
            return
        if odometry := self.offboard.odometry:
            search.on_odometry(odometry)
            search.on_fence(self.offboard.fence_polygon_m)
        if self._answer and now_s >= self._answer[0]:
            self._report_finds(search.on_reading(*self._answer[1:], now_s))
            self._answer = None
        if self.simulator.capture_is_due:
            self._look()
        if len(self.track_m) % round(STEER_PERIOD_S / TICK_S) == 0 and (waypoint := search.steer(now_s)):
            self._propose(waypoint, Pilot.SEARCH)

    def _look(self) -> None:
        now_s = self.now_s
        if self.simulator.colour_is_due and self.search.wants_colour(now_s):
            self._feed_color(self.search.captures)
        if look := self.search.step(now_s):
            reading, took_s = self.think(look)
            self._answer = now_s + took_s, look, reading

    def _exchange_reports(self) -> None:
        if self._runs("search"):
            self.mission.on_report("search", self.search.report(self.now_s), self.now_s)
        super()._exchange_reports()
        if self._runs("search", "mission"):
            self.search.on_order(self.mission.order)
