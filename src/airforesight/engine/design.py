"""All that fixes a network's shape, and the meaning of its inputs and outputs."""

from typing import Literal

from pydantic import Field, model_validator

from airforesight.errors import InputError
from airforesight.geometry.cameras import VIEWS, Pinhole
from airforesight.geometry.maps import MAP_CLASSES, Grid
from airforesight.settings import Settings

PATH_POINTS, WAYPOINT_INDEX = 7, 4
"""As in TravelUAV, a local path has seven points, and the waypoint is the fifth."""

DECODER_HEAD_WIDTH = 32


class Design(Settings):
    """The defaults are the paper's."""

    preset: Literal["nano", "grounded", "onboard", "paper"]
    views: tuple[str, ...] = VIEWS
    image_px: int = Field(default=224, ge=32, le=1024, description="Frames are RGB, and are resized to this square.")
    field_of_view_deg: float = Field(default=90.0, gt=0, lt=180)
    max_words: int = Field(default=256, ge=8, le=512, description="The longest instruction, in tokens.")
    step_m: float = Field(default=5.0, ge=1, le=20, description="How far off a waypoint is in cruise.")

    current_map: bool = Field(default=True, description="Table 3's CSMM.")
    future_trajectory: bool = Field(default=True, description="One half of table 3's FSI, as in table 8.")
    future_map: bool = Field(default=True, description="The other half.")
    map_tokens: int = Field(default=9, ge=1, le=64, description="Queries for each map (table 4).")
    horizon_steps: int = Field(default=10, ge=2, le=30, description="How far the future is, n (table 10).")
    map_cells: int = Field(default=224, ge=8, le=672, description="The side of a map (table 10).")
    map_cell_m: float = Field(default=1.0, ge=0.1, le=10, description="The side of a cell.")
    map_patch_cells: int = Field(default=16, ge=1, le=64, description="The side of what one mask token draws.")
    map_classes: tuple[str, ...] = MAP_CLASSES
    decoder_layers: int = Field(default=2, ge=1, le=12, description="The map decoder's depth (table 12).")
    decoder_width: int = Field(
        default=768, gt=0, le=4096, multiple_of=DECODER_HEAD_WIDTH, description="Its width (table 12)."
    )

    fuel: Literal["off", "energy", "steps"] = Field(
        default="off", description="What the fuel fraction is a share of, if the policy reads one."
    )
    step_budget: int = Field(default=500, ge=1, description="For `steps`, the fuel-aware paper's own mode.")

    base_model: str = Field(default="", description="The pretrained model: a Hugging Face name, or a folder.")
    base_revision: str = Field(default="main", description="Its commit. Training pins it.")
    lora_rank: int = Field(default=64, ge=1, le=1024, description="On all seven projections of each language layer.")

    # Only `nano` has the rest.
    kinds: tuple[str, ...] = ()
    colours: tuple[str, ...] = ()
    surfaces: tuple[str, ...] = ()
    vocabulary: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _check_patches(self) -> "Design":
        if self.map_cells % self.map_patch_cells:
            raise ValueError("map_cells must be a multiple of map_patch_cells")
        return self

    def steps_left(self, taken: float) -> float:
        """The fuel fraction in the mode `steps`."""
        return max(1 - taken / self.step_budget, 0.0)

    @property
    def reads_tracks(self) -> bool:
        """Whether it reads perception's tracks and depth, in place of pixels and words."""
        return self.preset == "grounded"

    def require_pixel_input(self) -> None:
        """Raises InputError for a design that cannot decide from frames alone."""
        if self.reads_tracks:
            raise InputError(
                "the grounded preset reads perception's tracks and not frames, so it only flies: "
                "use `fly`, `evaluate --suite` or `detect`, or choose another model."
            )

    @property
    def camera(self) -> Pinhole:
        return Pinhole.square(self.image_px, self.field_of_view_deg)

    @property
    def grid(self) -> Grid:
        return Grid(self.map_cells, self.map_cell_m)

    @property
    def map_groups(self) -> int:
        """Groups of map queries. The trajectory is read from the current map's, and with none this is TravelUAV."""
        return (self.current_map or self.future_trajectory) + self.future_map

    @property
    def spacing_m(self) -> float:
        """Between the points of a local path."""
        return self.step_m / (WAYPOINT_INDEX + 1)

    @property
    def horizon_points(self) -> int:
        return self.horizon_steps * (WAYPOINT_INDEX + 1)

    @property
    def graphs(self) -> tuple[str, ...]:
        instruction = () if self.reads_tracks else ("instruction",)
        return (*instruction, "policy", "path", *(("maps",) if self.map_groups else ()))

    @property
    def tokenizers(self) -> tuple[str, ...]:
        """Files in the model folder: the language model's, then the Q-Former's."""
        return ("tokenizer.json", "qformer_tokenizer.json")[: {"onboard": 1, "paper": 2}.get(self.preset, 0)]
