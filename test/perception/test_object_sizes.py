import pytest

from airforesight.perception.object_sizes import DEFAULT_SIZE_M, get_expected_size_m, get_size_range_m


@pytest.mark.parametrize(
    ("phrase", "expected_m"),
    [("Red Cars", 4.5), ("buses", 11.0), ("man next to a bus", 1.7), ("car trailer", 4.5), ("gizmo", DEFAULT_SIZE_M)],
)
def test_size_is_that_of_the_head_noun(phrase, expected_m):
    assert get_expected_size_m(phrase) == expected_m


@pytest.mark.parametrize(
    ("phrase", "size_m", "is_plausible"),
    [("car", 1.5, False), ("car", 2.7, True), ("car", 12, False), ("boat", 1.5, True), ("gizmo", 15, True)],
)
def test_size_range_is_narrower_for_nouns_of_standard_size(phrase, size_m, is_plausible):
    min_size_m, max_size_m = get_size_range_m(phrase)
    assert (min_size_m <= size_m <= max_size_m) is is_plausible
