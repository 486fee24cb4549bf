"""One attempt to get the vehicle armed and into Offboard, by command or by waiting for the pilot."""

from airforesight.flight.autopilot import Ack, Action, Mode, Status, Uplink
from airforesight.flight.commands import Request
from airforesight.flight.offboard_settings import OffboardSettings

HEARTBEAT_LEAD_S = 0.2
"""Topics are not ordered among themselves, and PX4 refuses an Offboard command that overtakes the first heartbeat."""


class Engagement:
    def __init__(self, settings: OffboardSettings, status: Status, now_s: float, *, is_resuming: bool = False) -> None:
        """With `is_resuming` it selects Offboard even without `auto_arm`: the vehicle is in the Hold that we set."""
        self._settings = settings
        self.is_resuming = is_resuming
        self._started_s = now_s
        self._known_mode = status.intended_mode
        self._offboard = Request(Action.OFFBOARD, settings)
        self._arm = Request(Action.ARM, settings)
        self.detail = ""
        """What the pilot has to do, if anything."""

    def overruled(self, status: Status) -> bool:
        """Whether a failsafe acts, or somebody chose another mode while we were choosing Offboard."""
        if status.intended_mode is Mode.OFFBOARD:
            self._known_mode = Mode.OFFBOARD
        chosen = (self._settings.auto_arm or self.is_resuming) and status.intended_mode is not self._known_mode
        return chosen or (status.armed and status.failsafe)

    def failure(self, now_s: float) -> str:
        """Why the attempt is over, or an empty string."""
        if now_s - self._started_s > self._settings.engage_timeout_s:
            return (
                f"The vehicle was not armed and in Offboard within {self._settings.engage_timeout_s:g} s: "
                "send the goal again, then arm and select Offboard."
            )
        return self._offboard.failure or self._arm.failure

    def step(
        self, status: Status, acks: tuple[Ack, ...], now_s: float, *, pilot_is_flying: bool, may_command: bool
    ) -> Uplink:
        may_select = self._settings.auto_arm or (self.is_resuming and status.armed)
        if pilot_is_flying or not may_select:
            self.detail = f"Waiting for the pilot to {'' if status.armed else 'arm and '}select Offboard."
            return Uplink(heartbeat=True)
        if now_s - self._started_s < HEARTBEAT_LEAD_S:
            return Uplink(heartbeat=True)
        request = self._arm if status.mode is Mode.OFFBOARD else self._offboard
        return Uplink(heartbeat=True, commands=request.step(acks, status.system_id, now_s, may_send=may_command))
