"""A parameter file gives each node the values that rclpy gives it."""

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from rclpy.context import Context
from rclpy.node import Node

from airforesight.errors import InputError
from airforesight.parameter_file import read_file

NAMESPACE = "/fleet/px4_1"
SECTION_NAMES = [
    "/**",
    "/**/offboard",
    "/*/offboard",
    "/*/*/offboard",
    "/**/px4_1/offboard",
    "/fleet/**",
    "/fleet/*",
    "/fleet/*/offboard",
    "/fleet/px4_1/*",
    "/fleet/px4_1/offboard",
    "fleet/px4_1/offboard",
    "/fleet/px4_10/offboard",
    "/fleet/px4_2/**",
    "/px4_1/offboard",
]


@pytest.fixture(scope="module")
def context():
    (context := Context()).init(args=[], initialize_logging=False)
    # Fast DDS keeps one participant for as long as the context has a node, which makes further nodes cheap.
    node = Node("idle", context=context, enable_rosout=False, start_parameter_services=False)
    yield context
    node.destroy_node()
    context.shutdown()


def read_ceiling_with_rclpy(path, namespace, context):
    node = Node(
        "offboard",
        namespace=namespace,
        context=context,
        cli_args=["--ros-args", "--params-file", str(path)],
        enable_rosout=False,
        start_parameter_services=False,
        automatically_declare_parameters_from_overrides=True,
    )
    try:
        return node.get_parameter_or("ceiling_m").value
    finally:
        node.destroy_node()


def read_values(tmp_path, text, namespace="/px4_1"):
    (path := tmp_path / "params.yaml").write_text(text)
    return {node: values for node, values in read_file(path, namespace).items() if values}


def format_section(name, values):
    return f"{name}: {{ros__parameters: {{{values}}}}}\n"


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.sampled_from(SECTION_NAMES), st.booleans()), min_size=1, max_size=4, unique=True))
def test_any_sections_in_any_order_give_what_rclpy_reads(context, tmp_path, sections):
    document = {"/**/mission": {"ros__parameters": {"after_goal": "land"}}}
    for index, (name, is_nested) in enumerate(sections):
        parent = document
        for key in name.rsplit("/", 1) if is_nested and name != "/**" else [name]:
            parent = parent.setdefault(key, {})
        parent["ros__parameters"] = {"ceiling_m": 40.0 + index}
    actual = read_values(tmp_path, yaml.safe_dump(document, sort_keys=False), NAMESPACE).get("offboard", {})
    expected = read_ceiling_with_rclpy(tmp_path / "params.yaml", NAMESPACE, context)
    assert actual.get("ceiling_m") == (expected and str(expected))


@pytest.mark.parametrize(
    ("text", "namespace"),
    [
        ("px4_1:\n  " + format_section("offboard", "ceiling_m: 40.0"), "/px4_1"),
        ("/**:\n  " + format_section("offboard", "ceiling_m: 40.0"), "/px4_1"),
        (
            format_section("/px4_1/offboard", "ceiling_m: 40.0") + format_section("/offboard", "ceiling_m: 9.0"),
            "/px4_1",
        ),
        (format_section("/px4_1/offboard", "ceiling_m: 9.0") + format_section("offboard", "ceiling_m: 40.0"), "/"),
        (format_section("offboard", "ceiling_m: 9.0") + format_section("/*", "ceiling_m: 40.0"), "/"),
        (format_section("/**", "ceiling_m: 40.0") + format_section("/px4_1/camera", "depth: {fps: 30}"), "/px4_1"),
    ],
    ids=["nested", "nested wildcard", "root vehicle later", "root namespace", "later wildcard", "camera driver"],
)
def test_common_layouts_give_what_rclpy_reads(context, tmp_path, text, namespace):
    assert read_values(tmp_path, text, namespace) == {"offboard": {"ceiling_m": "40.0"}}
    assert read_ceiling_with_rclpy(tmp_path / "params.yaml", namespace, context) == 40


def test_section_of_another_vehicle_is_named_and_not_applied(capfd, tmp_path):
    text = format_section("/px4_1/offboard", "ceiling_m: 40") + format_section("/px4_2/offboard", "floor_m: 5")
    assert read_values(tmp_path, text) == {"offboard": {"ceiling_m": "40"}}
    assert "'/px4_2/offboard'" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (format_section("/px4_1/ofboard", "celing_m: 40"), "did you mean 'offboard'"),
        (format_section("controller", "ceiling_m: 40"), "'controller', which is not a node"),
        ("offboard: {ros_parameters: {celing_m: 40}}", "'offboard/ros_parameters', which is not a node"),
        ("offboard: {ros__parameters: {floor_m: 2}, ceiling_m: 40}", "not laid out"),
        ("offboard: {ros__parameters: {mission: {ceiling_m: 40}}}", "a list or a section"),
        (
            "k0: &k0 {a: 1}\n" + "".join(f"k{n + 1}: &k{n + 1} {{a: *k{n}, b: *k{n}}}\n" for n in range(40)),
            "over 2,000 sections",
        ),
    ],
    ids=["misspelled node", "renamed node", "misspelled key", "unindented", "overindented", "alias expansion"],
)
def test_mistake_that_would_drop_a_limit_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_values(tmp_path, "mission: {after_goal: land}\n" + text)
