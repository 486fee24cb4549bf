"""A general vocabulary of what a drone sees, against which the detector contrasts a query."""

from typing import NamedTuple

import numpy as np

from airforesight.geometry.frames import Array
from airforesight.perception.encoders import OwlTextEncoder, SiglipTextEncoder

OWL_TEMPLATES = ("a {}", "a photo of a {}", "a photo of the small {}", "an aerial photo of a {}")
SIGLIP_TEMPLATES = ("a photo of a {}", "an aerial view of a {}")

# Each class is followed by the nouns that mean it, or a kind of it.
_OBJECT_CLASSES = {
    "person": "human, pedestrian, man, woman, child, kid, boy, girl, adult, hiker, walker, runner, jogger, worker, "
    "swimmer, survivor, casualty, victim, someone, somebody, lady, guy, cyclist, rider",
    "car": "automobile, auto, sedan, hatchback, suv, taxi, cab, jeep, coupe, convertible",
    "van": "minivan, minibus, ambulance, camper, campervan",
    "truck": "lorry, pickup, semi, tanker",
    "bus": "coach, trolleybus",
    "motorcycle": "motorbike, moped, scooter, motor",
    "bicycle": "bike, cycle, tricycle",
    "tractor": "harvester",
    "excavator": "digger, bulldozer, backhoe",
    "forklift": "",
    "trailer": "caravan",
    "train": "tram, locomotive",
    "airplane": "aeroplane, plane, jet, glider",
    "boat": "ship, yacht, canoe, kayak, dinghy, sailboat, raft, vessel",
    "tent": "",
    "gazebo": "pavilion, marquee, canopy, pergola, bandstand",
    "parasol": "umbrella, sunshade",
    "shed": "hut, cabin, garage, kiosk",
    "house": "home, cottage, barn",
    "shipping container": "container",
    "trash can": "bin, dumpster, skip",
    "barrel": "drum",
    "bench": "seat, chair",
    "table": "",
    "playground swing": "swing, playground",
    "trampoline": "",
    "swimming pool": "pool",
    "solar panel": "",
    "wheelbarrow": "cart, barrow",
    "lawn mower": "mower, lawnmower",
    "backpack": "bag, rucksack, suitcase",
    "traffic cone": "cone",
    "sign": "billboard, signpost",
    "dog": "puppy",
    "horse": "pony",
    "cow": "cattle, bull",
    "sheep": "goat, lamb",
    "bird": "",
}
_BACKGROUND_CLASSES = {
    "tree": "palm, forest",
    "bush": "shrub, hedge",
    "lawn": "grass, meadow",
    "field": "",
    "rock": "stone, boulder",
    "log": "branch, stump",
    "patch of dirt": "dirt, sand, mud",
    "shadow": "",
    "road": "street, path",
    "road marking": "marking, crosswalk, crossing",
    "pavement": "sidewalk",
    "empty parking lot": "lot, park",
    "roof": "rooftop, house, building",
    "window": "",
    "wall": "",
    "building": "house, tower",
    "fence": "gate, railing",
    "street light": "pole, lamp, lamppost, streetlight",
    "river": "water, lake, pond",
    "blurry texture": "",
}
_HYPERNYMS = {
    "vehicle": "car, van, truck, bus, motorcycle, tractor, excavator, forklift, trailer",
    "animal": "dog, horse, cow, sheep, bird",
    "livestock": "horse, cow, sheep",
    "machine": "tractor, excavator, forklift, lawn mower",
    "furniture": "bench, table",
    "shelter": "tent, gazebo, shed",
    "building": "house, shed, roof, building, wall, window",
    "structure": "house, shed, gazebo, building, roof",
    "aircraft": "airplane",
    "plant": "tree, bush",
}
_EQUIVALENTS = {
    *("human", "pedestrian", "someone", "somebody", "automobile", "auto", "lorry", "motorbike", "aeroplane"),
    *("marquee", "pavilion"),
}
"""Nouns whose class's own prompt replaces theirs."""

CLASSES = (*_OBJECT_CLASSES, *_BACKGROUND_CLASSES)
IS_BACKGROUND = np.array([name in _BACKGROUND_CLASSES for name in CLASSES])
_ALIASES = {name: {name, *aliases.split(", ")} for name, aliases in (_OBJECT_CLASSES | _BACKGROUND_CLASSES).items()}


class NounClasses(NamedTuple):
    noun: str
    """The noun to embed."""
    members: tuple[str, ...]
    """The classes of which every object is such a noun: "car" and "bus" for "vehicle"."""
    related: tuple[str, ...]
    """The classes that such a noun may belong to, which are no evidence against it: "car" for "police car"."""


def classify_noun(noun: str) -> NounClasses:
    """Relates a singular noun to `CLASSES`. A noun that is not listed has no member and no related class."""
    head_word = noun.rpartition(" ")[2]
    related = [name for name, aliases in _ALIASES.items() if noun in aliases]
    related = related or [name for name, aliases in _ALIASES.items() if head_word and head_word in aliases]
    hyponyms = _HYPERNYMS[head_word].split(", ") if head_word in _HYPERNYMS else []
    return NounClasses(
        related[0] if noun in _EQUIVALENTS else noun,
        tuple(hyponyms) if noun in _HYPERNYMS else (),
        tuple(dict.fromkeys([*related, *hyponyms])),
    )


def embed_noun(encoder: OwlTextEncoder | SiglipTextEncoder, noun: str) -> Array:
    """Returns the mean embedding of the noun in the encoder's prompt templates, at the length of a single one."""
    templates = OWL_TEMPLATES if isinstance(encoder, OwlTextEncoder) else SIGLIP_TEMPLATES
    embeddings = np.array([encoder.embed_text(template.format(noun)) for template in templates])
    mean = embeddings.mean(axis=0)
    mean[:-1] *= np.linalg.norm(embeddings[0, :-1]) / np.linalg.norm(mean[:-1])
    return np.asarray(mean)
