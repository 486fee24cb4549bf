"""Reads the stack's parameters from a ROS 2 parameter file, which other vehicles and other nodes may share."""

from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from airforesight.common.ros_parameter_file import Section, read_sections
from airforesight.errors import InputError
from airforesight.parameters import GROUPS, StackSettings, Values
from airforesight.progress import console
from airforesight.settings import Settings, suggest

_GROUP_BY_NODE = {node: node for node in GROUPS} | {"proximity": "path_decoder"}
_MISSPELLING_SIMILARITY = 0.8


class _Assignment(NamedTuple):
    text: str
    section: Section
    is_unqualified: bool
    """Whether the section names the node without the stack's namespace, so that rclpy would not apply it."""


def read_file(path: Path, namespace: str) -> Values:
    """Returns the values for the stack in `namespace`. As in rclpy, the later of two matching sections wins.

    Beyond rclpy, a node's name alone matches in any namespace, and `ros__parameters` may be left out.

    Raises:
        InputError: If the file is malformed, has a misspelled name or conflicting values, or sets nothing here.
    """
    assignments: dict[tuple[str, str], _Assignment] = {}
    ignored_names = []
    for section in read_sections(path):
        nodes = [node for node in _GROUP_BY_NODE if section.matches_node(namespace, node)]
        is_unqualified = not nodes and len(section.segments) == 1 and section.node_name in _GROUP_BY_NODE
        if not (nodes or is_unqualified):
            _check_is_foreign(section, path)
            ignored_names.append(section.name)
            continue
        for key, value in section.values.items():
            for group in _find_groups(key.lower(), nodes or [section.node_name]):
                assignment = _Assignment(_convert_to_text(value, GROUPS[group], key, path), section, is_unqualified)
                earlier = assignments.setdefault((group, key.lower()), assignment)
                if _is_conflict(earlier, assignment, group):
                    raise InputError(f"{path} gives {key!r} two values, and both apply to {group}: give it one.")
                if _is_override(earlier, assignment):
                    assignments[group, key.lower()] = assignment
    _report_unused_sections(path, namespace, ignored_names, sets_parameters=bool(assignments))
    return {node: {key: item.text for (group, key), item in assignments.items() if group == node} for node in GROUPS}


def _find_groups(key: str, nodes: list[str]) -> list[str]:
    """Returns the groups that take `key` from a section that matches `nodes`."""
    if len(nodes) == 1 and key not in StackSettings.model_fields:
        return [_GROUP_BY_NODE[nodes[0]]]
    if groups := [name for name, group in GROUPS.items() if key in group.model_fields]:
        return groups
    known = {name for group in GROUPS.values() for name in group.model_fields}
    raise InputError(f"no node has a parameter {key!r}: {suggest(key, known)}")


def _is_conflict(earlier: _Assignment, later: _Assignment, group: str) -> bool:
    """Returns whether two values differ where order cannot decide: nodes that share one value, or one bare name."""
    if earlier.text == later.text:
        return False
    wildcard_count = earlier.section.has_wildcard_node + later.section.has_wildcard_node
    if wildcard_count:
        return wildcard_count == 1 and group == "stack"
    return earlier.section.node_name != later.section.node_name or (earlier.is_unqualified and later.is_unqualified)


def _is_override(earlier: _Assignment, later: _Assignment) -> bool:
    """The two forms that rclpy does not apply, a bare name and a shorthand wildcard, yield to a more specific name."""
    is_fallback = later.is_unqualified or (later.section.is_shorthand and later.section.has_wildcard_node)
    return earlier.section.has_wildcard_node or not is_fallback


def _check_is_foreign(section: Section, path: Path) -> None:
    """Raises InputError if a section that matches none of the stack's nodes looks intended for one."""
    if section.has_wildcard_node or section.node_name in _GROUP_BY_NODE:
        return
    keys = {key.lower() for key in section.values} - StackSettings.model_fields.keys()
    has_only_stack_keys = bool(keys) and any(keys <= group.model_fields.keys() for group in GROUPS.values())
    is_misspelled = get_close_matches(section.node_name, _GROUP_BY_NODE, cutoff=_MISSPELLING_SIMILARITY)
    if section.is_shorthand or has_only_stack_keys or is_misspelled:
        remedy = suggest(section.node_name, GROUPS)
        raise InputError(f"{path} sets parameters for {section.name!r}, which is not a node: {remedy}")


def _report_unused_sections(path: Path, namespace: str, names: list[str], *, sets_parameters: bool) -> None:
    """A file that sets nothing is refused, since the user may be relying on a fence in it."""
    listed_names = ", ".join(map(repr, names))[:300]
    if names and not sets_parameters:
        raise InputError(f"{path} sets {listed_names}, but the stack is in {namespace!r}: name the node alone.")
    if not sets_parameters:
        raise InputError(f"{path} sets no parameter: check that it is the right file, or leave it out.")
    if names:
        console.print(f"These sections of {path} do not apply to the stack in {namespace!r}: {listed_names}.")


def _convert_to_text(value: object, group: type[Settings], key: str, path: Path) -> str:
    if isinstance(value, list) and group.takes_list(key.lower()):
        rows = [item if isinstance(item, list) else [item] for item in value]
        if any(isinstance(item, list) and len(item) != 2 for item in value):
            raise InputError(f"{path} gives {key!r} a corner that is not a pair: give two numbers for item.")
        return " ".join(_convert_to_text(item, Settings, key, path) for row in rows for item in row)
    if value == "" and group.takes_list(key.lower()):
        # A fence's corners may have been commented out.
        raise InputError(f"{path} gives {key!r} no value: give it one, or [] for none.")
    if not isinstance(value, str):
        raise InputError(f"{path} gives {key!r} a list or a section: give it one value, as docs/parameters.md shows.")
    is_free_text = key.lower() in group.model_fields and group.model_fields[key.lower()].annotation is str
    return value.strip() if is_free_text else value.strip().lower()
