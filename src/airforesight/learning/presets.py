"""How each preset is designed and trained, and what `--set` may change."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import Field

from airforesight.engine.design import Design
from airforesight.errors import InputError
from airforesight.learning.wording import gather_vocabulary
from airforesight.settings import Settings, suggest
from airforesight.sim.catalogue import COLOURS, KINDS
from airforesight.sim.scene import SURFACES


class Recipe(Settings):
    """The defaults are the paper's, for each of its four GPUs."""

    budget: float = Field(default=1.0, ge=1e-5, le=100, description="Multiplies all steps, and `towns`.")
    seed: int = Field(default=0, ge=0, lt=2**32, description="For weights and batches.")
    batch: int = Field(default=32, ge=1, le=4096, description="Examples in one pass of one process.")
    accumulate: int = Field(default=1, ge=1, le=1024, description="Passes in one step.")
    stage_1_steps: int | None = Field(default=None, ge=0, description="Navigation alone. Unset, it is one epoch.")
    stage_2_steps: int | None = Field(default=None, ge=0, description="With the maps. Unset, it is one epoch.")
    stage_1_rate: float = Field(default=5e-4, gt=0, le=1, description="AdamW's peak learning rate.")
    stage_2_rate: float = Field(default=5e-4, gt=0, le=1, description="The same, for stage 2 and DAgger.")
    spatial_weight: float = Field(default=0.5, ge=0, description="Of the map and trajectory losses (table 5).")
    cpcl_weight: float = Field(
        default=1e-3, ge=0, description="0 turns CPCL off (tables 3 and 10). So does a design with no trajectory."
    )
    hint_share: float = Field(default=0.5, ge=0, le=1, description="How many examples come with the L1 hint.")
    dagger_rounds: int = Field(default=0, ge=0, le=100, description="After stage 2, flown in the simulator.")
    dagger_episodes: int = Field(default=100, ge=1, le=1000, description="Flown in each round.")
    dagger_steps: int = Field(default=1000, ge=1, description="Of each round. Every other one is on the flights.")

    fuel_only: bool = Field(default=False, description="Freeze all but the fuel gate.")
    reinforcement_steps: int = Field(default=0, ge=0, description="Last of all, for the fuel gate. One town each.")
    reinforcement_flights: int = Field(default=4, ge=2, le=256, description="Of each town.")
    reinforcement_rate: float = Field(default=5e-4, gt=0, le=1, description="AdamW's peak learning rate.")

    text_steps: int = Field(default=6000, ge=1, description="`nano`: pretraining of the text encoder.")
    image_steps: int = Field(default=36_000, ge=1, description="`nano`: pretraining of the image encoder.")
    towns: int = Field(default=1000, ge=1, le=10_000, description="Without --data: towns to draw states in.")
    tune_image_encoder: bool = Field(default=False, description="`nano` with --data: let it learn the new imagery.")

    def scaled(self, count: float) -> int:
        return max(round(self.budget * count), 1) if count else 0


_FIXED = {"preset", "views", "field_of_view_deg", "map_classes", "kinds", "colours", "surfaces", "vocabulary"}
SETTABLE = {name: field for name, field in (Design.model_fields | Recipe.model_fields).items() if name not in _FIXED}

_SMALL_PRESET: dict[str, Any] = {
    "image_px": 192,
    "max_words": 512,
    # The local path must be long enough to stop in from 6 m/s.
    "step_m": 10.0,
    "horizon_steps": 5,
    "map_cells": 64,
    "map_cell_m": 2.0,
    "map_patch_cells": 8,
    "decoder_width": 64,
    "batch": 64,
    "stage_1_rate": 3e-3,
    "stage_2_rate": 2e-3,
    "hint_share": 0.1,
}
PRESETS: dict[str, dict[str, Any]] = {
    "paper": {"base_model": "Salesforce/instructblip-vicuna-7b"},
    "onboard": {"base_model": "HuggingFaceTB/SmolVLM-256M-Instruct", "image_px": 256, "lora_rank": 16, "batch": 8},
    "nano": _SMALL_PRESET,
    "grounded": _SMALL_PRESET | {"towns": 320, "stage_1_steps": 6000, "stage_2_steps": 1200, "stage_2_rate": 1e-3},
}
_WITHOUT_DATA = {"stage_1_steps": 8000, "stage_2_steps": 7000}
_NANO_PX_STEP = 96


def _check_source(design: Design, recipe: Recipe, *, recorded: bool) -> None:
    if design.reads_tracks and (recorded or recipe.dagger_rounds or design.fuel != "off" or design.base_model):
        raise InputError(
            "grounded learns from synthetic tracks alone: omit --data, dagger_rounds, fuel and base_model."
        )
    if design.preset in ("onboard", "paper") and not recorded:
        raise InputError(
            f"the {design.preset} preset learns from recorded flights: give --data, which `collect` can fill."
        )


def configure(preset: str | Design, changes: Mapping[str, object], *, recorded: bool) -> tuple[Design, Recipe]:
    """`preset` is a name, or the design of a model to go on from."""
    for key in changes:
        if key not in SETTABLE:
            raise InputError(f"training has no setting {key!r}: {suggest(key, SETTABLE)}")
    name = preset if isinstance(preset, str) else preset.preset
    values: dict[str, Any] = {"preset": name} | ({} if recorded else _WITHOUT_DATA) | PRESETS[name]
    if isinstance(preset, Design):
        values |= preset.model_dump()
    elif name == "nano":
        values |= {"kinds": tuple(KINDS), "colours": tuple(COLOURS), "surfaces": SURFACES[:-1]}
    values |= changes
    if (base := values.get("base_model")) and Path(base).is_dir():
        values["base_model"] = str(Path(base).resolve())
    design = Design.parse({key: each for key, each in values.items() if key in Design.model_fields}, "the design")
    recipe = Recipe.parse({key: each for key, each in values.items() if key in Recipe.model_fields}, "the recipe")
    _check_source(design, recipe, recorded=recorded)
    if (recipe.fuel_only or recipe.reinforcement_steps) and design.fuel == "off":
        raise InputError("fuel_only and reinforcement_steps train the fuel gate: set fuel=energy, or leave them out.")
    if recipe.tune_image_encoder and not (name == "nano" and recorded):
        raise InputError("tune_image_encoder is for nano on recorded flights: give --data, or leave it off.")
    if name == "nano" and (design.base_model or design.image_px % _NANO_PX_STEP):
        raise InputError(f"nano has no base_model, and its image_px is a multiple of {_NANO_PX_STEP}: change that.")
    if name == "nano" and not design.vocabulary:
        design = design.model_copy(update={"vocabulary": gather_vocabulary(design)})
    return design, recipe
