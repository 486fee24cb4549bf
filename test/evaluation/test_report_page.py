import json
from pathlib import Path

import numpy as np

from airforesight.evaluation.scores import Score

MARKUP = "</script><b>far</b>"


def test_an_evaluation_s_page_has_its_scores_and_the_failures_first_as_text(ask, browse, monkeypatch, tmp_path):
    def fly(model, conditions, assignment, search, options):
        return Score.of(assignment.id, "arrived", False, np.zeros((1, 3)), np.array(assignment.target_position))

    monkeypatch.setattr("airforesight.cli.evaluate.fly_and_score", fly)
    lines = [
        json.dumps({"suite": "target", "seed": 1, "id": name, "instruction": "a car", "target_position": [far_m, 0, 0]})
        for name, far_m in (("near", 5), (MARKUP, 50))
    ]
    (episodes := tmp_path / "two.jsonl").write_text("\n".join(lines))
    ask("evaluate", "--episodes", episodes, "--workers", 1, "--out", tmp_path / "scores")
    page = Path(ask("report", tmp_path / "scores")["report"])
    look = """[...document.querySelectorAll("table")].map(
        (table) => [...table.rows].map((row) => [...row.cells].map((cell) => cell.textContent)))"""
    scores, endings, flown, _ = browse(page, look)
    assert scores[1][:2] == ["success_rate", "0.5 (0.095 to 0.905)"]
    assert [each[:2] for each in endings[1:]] == [["arrived", "1"], ["arrived, wrongly", "1"]]
    assert [each[:3] for each in flown[1:]] == [[MARKUP, "arrived", "50.0"], ["near", "arrived", "5.0"]]
