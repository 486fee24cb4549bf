"""The things that an instruction can ask for."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from airforesight.sim.meshes import Colour, Mesh, Triangles

COLOURS: dict[str, Colour] = {
    "red": (205, 32, 32),
    "orange": (240, 124, 22),
    "yellow": (236, 212, 36),
    "green": (30, 160, 62),
    "blue": (34, 78, 208),
    "purple": (136, 48, 178),
    "white": (236, 236, 236),
    "black": (26, 26, 30),
}


@dataclass(frozen=True)
class Kind:
    habitats: tuple[str, ...]
    colours: tuple[str, ...] = tuple(COLOURS)


KINDS = {
    "car": Kind(("road", "paving")),
    "van": Kind(("road", "paving")),
    "truck": Kind(("road", "paving")),
    "bus": Kind(("road", "paving")),
    "scooter": Kind(("road", "paving")),
    "forklift": Kind(("paving",)),
    "boat": Kind(("water",)),
    "tent": Kind(("lawn",)),
    "marquee": Kind(("lawn", "paving")),
    "parasol": Kind(("lawn", "paving")),
    "person": Kind(("lawn", "paving")),
    "horse": Kind(("lawn",), ("white", "black")),
}
"""What every town has, and `nano` was trained on."""

UNTRAINED_KINDS = ("bicycle", "bench", "wheelbarrow", "shipping container", "swing", "lawn mower")
"""Only the `search` suite and `unseen_class` episodes place these, so no training has seen them."""


@dataclass(frozen=True)
class Description:
    kind: str
    colour: str
    """Empty if it is not known."""

    def __str__(self) -> str:
        if not self.colour:
            return self.kind
        return f"person in {self.colour}" if self.kind == "person" else f"{self.colour} {self.kind}"

    def resembles(self, other: "Description") -> bool:
        """Shares its kind or its colour, but not both."""
        return (self.kind == other.kind) != (self.colour == other.colour)


DESCRIPTIONS = tuple(Description(name, colour) for name, kind in KINDS.items() for colour in kind.colours)
UNTRAINED_DESCRIPTIONS = tuple(Description(name, color) for name in UNTRAINED_KINDS for color in COLOURS)


@cache
def mesh_of(kind: str) -> Mesh:
    with (files("airforesight.sim") / "assets/objects.npz").open("rb") as file, np.load(file) as arrays:
        fine, medium, coarse = (
            Triangles(
                arrays[f"{kind}/{level}/corners"].astype(np.float32),
                arrays[f"{kind}/{level}/colours"],
                arrays[f"{kind}/{level}/painted"],
            )
            for level in range(3)
        )
    return Mesh((fine, medium, coarse))


def length_of(kind: str) -> float:
    """The longest of its three sides, in metres."""
    return float(mesh_of(kind).size_m.max())
