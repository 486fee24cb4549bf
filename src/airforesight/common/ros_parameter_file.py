"""The syntax of a ROS 2 parameter file: its sections, and the nodes that each one names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import yaml

from airforesight.errors import InputError
from airforesight.files import read_text

PARAMETERS_KEY = "ros__parameters"
_MAX_FILE_BYTES, _MAX_SECTION_COUNT = 2**16, 2000
_WILDCARD_PATTERNS = {"*": r"/\w+", "**": r"(/\w+)*"}


@dataclass(frozen=True)
class Section:
    name: str
    """The enclosing keys, joined with slashes."""
    values: dict[str, Any]
    """Scalars are left as text."""
    is_shorthand: bool
    """Whether `ros__parameters` is left out, which ROS itself does not allow."""

    @property
    def segments(self) -> list[str]:
        return [segment for segment in self.name.split("/") if segment] or [""]

    @property
    def node_name(self) -> str:
        return self.segments[-1].lower()

    @property
    def has_wildcard_node(self) -> bool:
        return self.node_name in _WILDCARD_PATTERNS

    def matches_node(self, namespace: str, node_name: str) -> bool:
        """Matches as rclpy does: `*` is one segment of the node's full name, and `**` is any number of them."""
        segments = [*self.segments[:-1], self.node_name]
        pattern = "".join(_WILDCARD_PATTERNS.get(segment, f"/{re.escape(segment)}") for segment in segments)
        return bool(re.fullmatch(pattern, f"/{namespace.strip('/')}/{node_name}".replace("//", "/")))


class _StrictLoader(yaml.BaseLoader):
    """Leaves values as text for the validator, and refuses a repeated key, of which YAML keeps only the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value).lower() in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value!r} is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value).lower())
        return super().construct_mapping(node, deep)


def read_sections(path: Path) -> list[Section]:
    """Returns the sections in the order in which rclpy applies them: that of each name's first appearance.

    Raises:
        InputError: If the file is unreadable, too large, not YAML, or not laid out as a parameter file.
    """
    try:
        document = _require_mapping(yaml.load(read_text(path, _MAX_FILE_BYTES), _StrictLoader) or {}, path)
        # YAML aliases can expand a small file exponentially.
        sections = list(islice(_flatten_namespace("", document, path), _MAX_SECTION_COUNT + 1))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"line {line} of {path} is not valid YAML ({error.problem}): correct it.") from None
    except (yaml.YAMLError, RecursionError):
        raise InputError(f"{path} is not a YAML file: check that it is the right one.") from None
    if len(sections) > _MAX_SECTION_COUNT:
        raise InputError(f"{path} has over {_MAX_SECTION_COUNT:,} sections: check that it is the right file.")
    names = list(dict.fromkeys(section.name for section in sections))
    return sorted(sections, key=lambda section: names.index(section.name))


def _flatten_namespace(prefix: str, mapping: dict[str, Any], path: Path) -> Iterator[Section]:
    for key, value in mapping.items():
        name, children = f"{prefix.rstrip('/')}/{key.lstrip('/')}" if prefix else key, _require_mapping(value, path)
        if key == PARAMETERS_KEY and prefix:
            yield Section(prefix, children, is_shorthand=False)
        elif PARAMETERS_KEY in children or any(isinstance(child, dict) for child in children.values()):
            yield from _flatten_namespace(name, children, path)
        else:
            yield Section(name, children, is_shorthand=True)


def _require_mapping(value: object, path: Path) -> dict[str, Any]:
    if isinstance(value, dict):
        return value
    if value == "":
        return {}
    raise InputError(f"{path} is not laid out as node, `{PARAMETERS_KEY}`, parameter: follow docs/parameters.md.")
