import subprocess

from airforesight.parallel import map_in_workers


def test_blocked_item_does_not_delay_the_results_after_it(tmp_path):
    marker = tmp_path / "marker"
    blocked, immediate = ["sh", "-c", 'until [ -e "$0" ]; do sleep 0.05; done; exit 3', marker], ["true"]
    results = map_in_workers(subprocess.call, [blocked, immediate], 2)
    assert next(results) == (immediate, 0)
    marker.touch()
    assert list(results) == [(blocked, 3)]


def test_single_worker_keeps_the_order():
    assert list(map_in_workers(abs, [-2, 1], 1)) == [(-2, 2), (1, 1)]
