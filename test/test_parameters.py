import pytest

from airforesight.errors import InputError
from airforesight.installation import share_directory
from airforesight.parameter_file import read_file
from airforesight.parameters import IN_SIMULATION, Parameters, reference


def parse(tmp_path, text, encoding="utf-8"):
    (path := tmp_path / "params.yaml").write_text(text, encoding)
    return Parameters.of(IN_SIMULATION, read_file(path, "/sim"))


@pytest.mark.parametrize(
    "text",
    [
        "path_decoder:\n  ros__parameters:\n    speed_m_s: 4.0\n",
        "/path_decoder:\r\n  ros__parameters:\r\n    speed_m_s: 4\r\n",
        "/**/path_decoder: {ros__parameters: {speed_m_s: '4'}}",
        "/sim/Path_Decoder: {SPEED_M_S: 4}\nmission: {after_goal: LAND}",
        "/**:\n  ros__parameters:\n    speed_m_s: 4e0",
        "path_decoder: {speed_m_s: 4}\n/**: {speed_m_s: 2}\nmission:",
        "\ufeff# mine\npath_decoder:\n  speed_m_s: 4",
    ],
)
def test_the_ways_people_write_a_parameter_agree(tmp_path, text):
    assert parse(tmp_path, text) == Parameters.of(IN_SIMULATION, {"path_decoder": {"speed_m_s": 4.0}})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("mission: {auto_arm: true}", "no parameter 'auto_arm': move it to offboard"),
        ("path_decoder: {speed_ms: 4}", "no parameter 'speed_ms': did you mean 'speed_m_s'"),
        ("/**: {stop_vote: 4}", "did you mean 'stop_votes'"),
        ("ofboard: {auto_arm: false}", "did you mean 'offboard'"),
        ("offboard: {ceiling_m: .nan}", "ceiling_m cannot be"),
        ("offboard:\n  ceiling_m: 30,5", "ceiling_m cannot be '30,5'"),
        ("offboard: {ceiling_m: 30}\noffboard: {auto_arm: no}", "line 2 .*'offboard' is given twice"),
        ("path_decoder: {clearance_m: 1}", "least_clearance_m must not be above"),
        ("offboard: {max_speed_m_s: 3}\npath_decoder: {speed_m_s: 5}", "speed_m_s .* max_speed_m_s"),
        ("offboard:\n\tceiling_m: 30", "line 2 .* not valid YAML"),
        ("/uav_2/offboard: {ceiling_m: 30}", "the stack is in '/sim'"),
        ("offboard: {ceiling_m: [30, 40]}", "give it one value"),
        ("offboard: {fence_east_north_m: [0, 0, 9, 0, 9]}", "three corners"),
        ("offboard: {fence_east_north_m: '0,5 0,5; 9,5 0,5; 9,5 9,5'}", "a point for any decimals"),
        ("search: {area_east_north_m: [0, 0, 501, 0, 0, 9]}", "within 0.5 km"),
        ("search: {area_east_north_m: [0, 0, 9, 9, 20, 20]}", "one line"),
        ("search: {side_m: 1001}", "less than or equal to 1000"),
        ("search: {endpoint: 'http://localhost/v1'}", "given together"),
        ("search: {endpoint: 'http://me:secret@localhost/v1', endpoint_model: m}", "without a password"),
        ("offboard: {fence_east_north_m: [[0, 0, 5], [9, 0, 5], [9, 9, 5], [0, 9, 5]]}", "not a pair"),
        ("offboard: {fence_east_north_m: [[0, 0], [9, 9], [9, 0], [0, 9]]}", "edges cross"),
        ("offboard: {fence_lat_lon_deg: [[151, -33], [151.1, -33], [151, -33.1]]}", "latitude, then a longitude"),
        ("offboard: {fence_lat_lon_deg: [[0, 0], [9, 0], [9, 9]]}", "within 50 km"),
        ("offboard: {fence_east_north_m: [" + "1, " * 402 + "]}", "at most 400"),
        ("offboard: {floor_m: 12}", "above floor_m"),
        ("offboard: {stop_distance_m: 3}", "room under least_clearance_m"),
        ("/**: {cameras: [front, back]}", "no view 'back'"),
        ("/**: {cameras: [left, right]}", "should include front"),
        ("/**: {front_rpy_deg: [0, 15]}", "roll, pitch and yaw"),
        ("/**: {front_position_m: [150, 0, -50]}", "in meters, within 2 m"),
        ("/**: {front_depth_topic: oak-d/stereo}", "a ROS topic name"),
        ("navigator: {front_rpy_deg: [0, 15, 0]}\nsearch: {front_rpy_deg: [0, 20, 0]}", "set it once"),
        ("mission: {use_sim_time: true}\noffboard: {use_sim_time: false}", "two values"),
        ("offboard: {ceiling_m: 40}\n/offboard: {ceiling_m: 90}", "'ceiling_m' two values"),
        ("path_decoder: {use_depth: true}\nproximity: {use_depth: false}", "both apply to path_decoder"),
        ("offboard:\n  fence_east_north_m:\n#   - [0, 0]", "no value"),
        ("offboard:\n  fence_east_north_m: -20,5 -20,5 80,5 -20,5 80,5 40,5", "one line"),
        ("offboard: {fence_lat_lon_deg: [[47, 8], [47.001, 8], [47.002, 8]]}", "one line"),
        ("", "sets no parameter"),
        ("- offboard", "not laid out"),
        ("#" * 70_000, "over the limit"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        parse(tmp_path, text)


@pytest.mark.parametrize(
    "corners",
    [
        "[-5, -5, 20.0, -5, 20, 30]",
        "[[-5, -5], [20, -5], [20, 30]]",
        "-5,-5; 20,-5; 20,30",
        "\n  - -5, -5\n  - 20, -5\n  - 20, 30",
    ],
)
def test_the_ways_people_write_a_polygon_agree(tmp_path, corners):
    assert parse(tmp_path, f"offboard:\n  fence_east_north_m: {corners}").offboard.fence_east_north_m == (
        -5,
        -5,
        20,
        -5,
        20,
        30,
    )


def test_a_rig_and_a_clock_that_are_given_once_reach_every_node(tmp_path):
    parameters = parse(tmp_path, "/**: {cameras: [Down, FRONT]}\nmission: {use_sim_time: True}")
    assert parameters.navigator.cameras == parameters.proximity.cameras == ("front", "down")
    assert parameters.stack.use_sim_time


def test_rig_parameters_of_one_node_reach_every_node_and_the_simulator(tmp_path):
    parameters = parse(tmp_path, "navigator: {front_rpy_deg: [0, 15, 0], front_depth_topic: /D455/depth/image}")
    nodes = parameters.derive_navigator_settings(), parameters.proximity, parameters.perception, parameters.search
    assert {settings.front_rpy_deg for settings in (*nodes, parameters.simulator)} == {(0, 15, 0)}
    assert {settings.get_source("front", "depth").info_topic for settings in nodes} == {"/D455/depth/camera_info"}


def test_perception_for_grounded_reads_a_down_camera_that_has_no_depth(nano):
    parameters = Parameters.of({"navigator": {"cameras": "front down"}, "path_decoder": {"cameras": "front"}})
    settings = parameters.derive_perception_settings(nano.design.model_copy(update={"preset": "grounded"}))
    assert (settings.cameras, settings.color_only_cameras) == (("front",), ("down",))


def test_the_planner_keeps_under_the_ceiling_and_the_stop_for_obstacles_inside_its_clearance():
    parameters = Parameters.of({"offboard": {"ceiling_m": 30}, "path_decoder": {"least_clearance_m": 1}})
    assert (parameters.path_decoder.highest_m, parameters.offboard.stop_distance_m) == (28, 0.75)
    assert Parameters.of({"path_decoder": {"use_depth": False}}).offboard.stop_distance_m == 0


def test_lowering_a_limit_alone_slows_the_planner_too():
    assert Parameters.of({"offboard": {"max_speed_m_s": 2}}).path_decoder.speed_m_s < 2


def test_only_simulation_arms_and_lands_by_default():
    assert (Parameters.of().offboard.auto_arm, Parameters.of().mission.after_goal) == (False, "hover")


def test_the_manual_lists_the_parameters_as_they_are_defined():
    assert reference() in (share_directory() / "docs/parameters.md").read_text()


def test_an_endpoint_keeps_its_letter_case_and_the_search_follows_the_rig_and_the_ceiling(tmp_path):
    text = "Search: {Endpoint: 'http://localhost/V1', endpoint_model: Qwen/Qwen3-VL, Clues: None}\n"
    search = parse(tmp_path, text + "navigator: {cameras: [front, down]}\noffboard: {ceiling_m: 15}").search
    assert (search.endpoint, search.endpoint_model, search.clues) == ("http://localhost/V1", "Qwen/Qwen3-VL", "none")
    assert (search.cameras, search.height_m) == (("front", "down"), 13)


def test_perception_inherits_from_the_search_and_runs_only_for_a_reader_of_tracks(nano):
    grounded = nano.design.model_copy(update={"preset": "grounded"})
    parameters = Parameters.of({"search": {"find_logit": 2, "threads": 3}, "perception": {"threads": 2}})
    assert parameters.derive_perception_settings(nano.design) is None
    settings = parameters.derive_perception_settings(grounded)
    assert (settings.find_logit, settings.threads, settings.serves_search) == (2, 2, False)


def test_default_survey_shrinks_to_fit_the_fence():
    def get_half_side_m(**offboard):
        return max(Parameters.of({"offboard": offboard}).derive_navigator_settings().survey_east_north_m)

    assert get_half_side_m() == 50
    assert 12 < get_half_side_m(fence_radius_m=25) < 25 / 2**0.5
