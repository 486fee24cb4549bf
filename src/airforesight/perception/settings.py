"""The parameters that the `perception` node shares with the search."""

from pydantic import Field

from airforesight.engine.choice import BackendChoice
from airforesight.settings import Settings


class TrackerSettings(Settings):
    sighting_logit: float = Field(default=-3.0, description="A search approaches a track with log-odds above this.")
    find_logit: float = Field(
        default=0.5, description="A confirmation needs these log-odds in a close view, and on average in three."
    )


class DetectorSettings(Settings):
    backend: BackendChoice = Field(default="auto", description="For the detector, as for the navigator.")
    threads: int = Field(default=1, ge=1, le=64, description="CPU threads for the detector.")
