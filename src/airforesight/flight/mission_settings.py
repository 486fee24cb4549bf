"""The parameters of the mission."""

from typing import Literal

from pydantic import Field

from airforesight.settings import Settings


class MissionSettings(Settings):
    after_goal: Literal["hover", "land", "return"] = Field(
        default="hover", description="`land` takes the first clear site on the way home. `return` lands at home."
    )
    search: Literal["never", "fallback", "always"] = Field(
        default="never",
        description="`always` searches for every goal, and `fallback` for what the navigator does not know or find.",
    )
    stop_probability: float = Field(
        default=0.5, gt=0, lt=1, description="The belief above which a decision votes to stop."
    )
    stop_votes: int = Field(default=3, ge=1, le=50, description="Votes in a row that make an arrival.")
    max_range_m: float = Field(
        default=450.0, gt=0, description="Further than this from the start, the target is not found."
    )
    max_path_m: float = Field(default=1000.0, gt=0, description="After this much flight, the target is not found.")
    stall_timeout_s: float = Field(
        default=15.0, gt=0, description="The goal ends if the vehicle stays in one place this long."
    )
    startup_timeout_s: float = Field(
        default=60.0, gt=0, description="How long a goal waits for the other nodes and PX4."
    )
    fault_timeout_s: float = Field(
        default=5.0, gt=0, description="How long any other fault may last before the goal ends."
    )
    pause_timeout_s: float = Field(default=300.0, gt=0, description="A goal that is paused for this long is cancelled.")


class MissionNodeSettings(MissionSettings):
    """With what the node is told of the other nodes' parameters."""

    checks_landing_site: bool = Field(default=True, description="The path decoder's `use_depth`.")
    navigator_reads_tracks: bool = Field(default=False, description="If so, its goals need the perception node.")
    search_reads_tracks: bool = Field(default=False, description="The same, for the search's goals.")
