import numpy as np
from made_flights import write_bag

from airforesight.energy.logs.flight import Conditions
from airforesight.energy.logs.reader import read_flight


def test_truncated_bag_gives_the_intact_part_of_the_flight_and_a_warning(tmp_path):
    time_s = np.arange(0, 60.1, 0.5)
    bag = write_bag(tmp_path / "flight", [], {"time_s": time_s, "x_m": 3 * time_s, "y_m": time_s, "z_m": time_s})
    assert read_flight(bag, Conditions(), with_power=False).warnings == ()
    content = (bag / "flight.mcap").read_bytes()
    (bag / "flight.mcap").write_bytes(content[: len(content) // 2])
    flight = read_flight(bag, Conditions(), with_power=False)
    assert 25 < flight.motion.total_s < 33
    (warning,) = flight.warnings
    assert f"flight.mcap is truncated: its first {flight.motion.total_s:.1f} s" in warning
