import runpy

import pytest

from airforesight.flight.px4_releases import mismatch
from airforesight.installation import share_directory

TOPICS = {"vehicle_status": "VehicleStatus", "vehicle_local_position": "VehicleLocalPosition"}
RELEASES = ("1.16", "1.17", "1.18")


def topics_of(release, namespace=""):
    generator = runpy.run_path(str(share_directory() / "px4/generate.py"))
    messages = generator["definitions"](generator["TABLE"].read_text(), release)
    versions = {topic: int(messages[name][0].rpartition(" ")[2]) for topic, name in TOPICS.items()}
    return [f"{namespace}/fmu/out/{topic}" + (f"_v{version}" if version else "") for topic, version in versions.items()]


@pytest.mark.parametrize("installed", RELEASES)
@pytest.mark.parametrize("firmware", RELEASES)
def test_the_firmwares_release_is_named_unless_it_is_the_installed_one(installed, firmware):
    sentence = mismatch(topics_of(installed, "/px4_1"), topics_of(firmware, "/px4_1"))
    assert sentence == "" if installed == firmware else f"release/{firmware}," in sentence


@pytest.mark.parametrize(
    ("published", "cause"),
    [
        (["/fmu/out/vehicle_status", "/fmu/out/vehicle_local_position"], "1.15 or older"),
        (["/fmu/out/vehicle_status_v9", "/fmu/out/vehicle_local_position_v1"], "firmware's own commit"),
        (topics_of("1.16", "/px4_2"), "silent in /, but one is in /px4_2"),
    ],
)
def test_a_px4_that_is_too_old_too_new_or_elsewhere_is_told(published, cause):
    assert cause in mismatch(topics_of("1.16"), published)


def test_firmware_between_releases_is_not_told_to_install_the_installed_release():
    expected = [*topics_of("1.18"), "/fmu/out/vehicle_command_ack_v1"]
    published = [*topics_of("1.18"), "/fmu/out/vehicle_command_ack_v2"]
    assert "firmware's own commit" in mismatch(expected, published)


@pytest.mark.parametrize("others", [topics_of("1.18"), topics_of("1.18", "/px4_2")], ids=["translator", "neighbour"])
def test_other_versions_beside_ours_are_no_fault(others):
    assert mismatch(topics_of("1.16"), topics_of("1.16") + others) == ""
