"""The parameters of a search."""

from typing import Literal

from pydantic import Field, field_validator, model_validator

from airforesight.engine.chat import check_url
from airforesight.geometry.polygons import MOST_CORNERS, check_polygon
from airforesight.perception.settings import TrackerSettings

FURTHEST_M = 500.0
"""How far east, west, north or south of the start an area may reach."""


class HuntSettings(TrackerSettings):
    area_east_north_m: tuple[float, ...] = Field(
        default=(),
        max_length=2 * MOST_CORNERS,
        description=f"The polygon to search, from the goal's start, and within {FURTHEST_M:g} m of it.",
    )
    side_m: float = Field(
        default=100.0, ge=20, le=2 * FURTHEST_M, description="Without a polygon, a square about the start is searched."
    )
    height_m: float = Field(default=18.0, ge=6, le=60, description="The height to search from, above the start.")
    inspect_px_per_m: float = Field(
        default=12.0, ge=2, le=200, description="Ground counts as inspected once it is seen in this much detail."
    )
    look_every_m: float = Field(
        default=8.0, ge=1, le=50, description="With an endpoint, how far a viewpoint is from all earlier ones."
    )
    clues: Literal["located", "by_view", "none"] = Field(
        default="located", description="A clue raises the regions around it, those in its whole view, or none."
    )
    map_scores: bool = Field(default=True, description="Label the scenery, and score the map by it.")
    dynamic_cost: bool = Field(default=False, description="Ignore the distance to a region whose value stands out.")
    cost_per_m: float = Field(default=0.05, ge=0, le=1, description="How fast utility falls with distance.")
    half_life_s: float = Field(default=120.0, gt=0, description="Evidence fades by half in this time.")
    endpoint: str = Field(
        default="", description="An OpenAI-compatible URL to reason with. Images and the targets are sent to it."
    )
    endpoint_model: str = Field(default="", description="The endpoint's vision-language model.")
    endpoint_timeout_s: float = Field(default=10.0, gt=0, le=300, description="How long one reply may take.")

    @field_validator("area_east_north_m")
    @classmethod
    def _check_area(cls, numbers: tuple[float, ...]) -> tuple[float, ...]:
        check_polygon(numbers, FURTHEST_M)
        return numbers

    @model_validator(mode="after")
    def _check_endpoint(self) -> "HuntSettings":
        if bool(self.endpoint) != bool(self.endpoint_model):
            raise ValueError("endpoint and endpoint_model should be given together")
        if self.endpoint:
            check_url(self.endpoint, "endpoint")
        return self
