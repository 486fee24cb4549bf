import json

import numpy as np
import pytest
from made_flights import AIRCRAFT, after_a_wait, csv_of, energy_wh, flight_of, made, without

from airforesight.cli.main import main
from airforesight.energy import bound, fitting
from airforesight.energy.fitting import fit

PLANS = [(speed_m_s, payload_kg) for speed_m_s in (3, 8, 13) for payload_kg in (0, 0.6)]


@pytest.fixture
def logs(tmp_path):
    for number, plan in enumerate(PLANS[:4]):
        (tmp_path / f"{number}.csv").write_text(csv_of(made(*plan, power_scale=1 + number / 100)))
    return sorted(tmp_path.glob("*.csv"))


@pytest.fixture
def profile(logs, tmp_path, ask):
    ask("energy", "fit", *logs, "--out", tmp_path / "profile.json")
    return tmp_path / "profile.json"


@pytest.fixture
def refusal(capfd):
    def run(*arguments):
        assert main(["energy", *map(str, arguments)]) == 2
        (sentence,) = capfd.readouterr().err.splitlines()
        return sentence

    return run


def test_a_fit_predicts_a_new_flight_of_the_same_aircraft():
    fitted, new = fit([flight_of(made(*plan)) for plan in PLANS]), made(10, 0.3, seconds=120)
    prediction = fitted.profile.predict(flight_of(new).motion)
    assert prediction.predicted_wh == pytest.approx(energy_wh(new), rel=0.02)
    assert fitted.profile.power_model.mass_kg == pytest.approx(AIRCRAFT.mass_kg, rel=0.15)
    assert not prediction.warnings
    assert not fitted.warnings


@pytest.mark.parametrize(("plan", "named"), [((3, 1.5), "payload"), ((18, 0), "airspeed")])
def test_outside_what_was_fitted_the_bound_widens_still_covers_and_says_so(plan, named):
    profile = fit([flight_of(made(speed_m_s)) for speed_m_s in (1, 2, 3, 4, 5)]).profile
    inside, outside = (profile.predict(flight_of(made(*each)).motion) for each in ((3.5, 0), plan))
    assert outside.upper_wh / outside.predicted_wh > 0.1 + inside.upper_wh / inside.predicted_wh
    assert outside.upper_wh > energy_wh(made(*plan))
    assert [named in each for each in outside.warnings] == [True]


def test_a_known_mass_settles_what_a_payload_costs():
    laden = made(3, 1.5)
    profile = fit([flight_of(made(speed_m_s)) for speed_m_s in (2, 4)], AIRCRAFT.mass_kg).profile
    assert profile.predict(flight_of(laden).motion).predicted_wh == pytest.approx(energy_wh(laden), rel=0.02)


def test_the_margin_covers_99_flights_in_100_and_narrows_with_more_flights():
    random = np.random.default_rng(0)
    margins = {n: [bound.scatter_margin(random.normal(0, 0.04, n)) for _ in range(200)] for n in (0, 4, 16, 100)}
    assert all(np.mean(np.array(each) > 2.326 * 0.04) >= 0.93 for each in margins.values())
    assert np.all(np.diff([np.mean(each) for each in margins.values()]) < 0)


def test_the_margin_covers_a_long_tail_of_underestimates():
    assert bound.scatter_margin([0.0] * 95 + [-0.2] * 5) >= 0.2 > bound.scatter_margin([0.0] * 95 + [0.2] * 5)


@pytest.mark.parametrize("folds", [20, 3])
def test_a_flight_is_scored_by_a_model_that_has_not_seen_it_and_its_first_half_corrects_it(folds, monkeypatch):
    monkeypatch.setattr(fitting, "MAX_FOLDS", folds)
    worn = flight_of(made(6, 0.3, seconds=300, power_scale=1.25))
    fitted = fit([*(flight_of(made(*plan)) for plan in PLANS), worn])
    assert fitted.scores[-1].error == pytest.approx(-0.2, abs=0.015)
    assert fitted.scores[-1].second_half_error == pytest.approx(-0.2, abs=0.015)
    assert abs(fitted.scores[-1].corrected_second_half_error) < 0.04
    assert "check its aircraft" in fitted.warnings[-1]


def test_a_fit_leaves_out_the_ground_and_a_sensors_spikes():
    columns = without(after_a_wait(made(), seconds=600), "landed")
    columns["power_w"][-100] = 65535
    clean, dirty = fit([flight_of(made())]), fit([flight_of(columns)])
    clean_wh, dirty_wh = (each.profile.predict(flight_of(made()).motion).predicted_wh for each in (clean, dirty))
    assert dirty_wh == pytest.approx(clean_wh, rel=0.002)
    assert "602 s are left out" in dirty.warnings[0]


def test_a_fit_keeps_a_brief_dip_in_the_air():
    columns = made()
    columns["power_w"][100:106] = 30
    assert fit([flight_of(columns), flight_of(made(3))]).scores[0].measured_wh == pytest.approx(energy_wh(columns))


def test_predict_never_reads_the_power(profile, logs, ask):
    expected = ask("energy", "predict", profile, logs[0])
    assert expected["predicted_wh"] < expected["upper_wh"]
    header, *rows = csv_of(without(made(*PLANS[0]), "power_w")).splitlines()
    for lines in ([header, *rows], [f"{header},power_w", *(f"{row},unknown" for row in rows)]):
        logs[0].write_text("\n".join(lines))
        assert ask("energy", "predict", profile, logs[0]) == expected


def test_logs_that_a_spreadsheet_saved_give_the_same_profile(profile, logs, ask):
    clean = profile.read_text()
    for log in logs:
        saved = "Flug über Köln;;\n" + log.read_text().upper().replace(",", ";").replace(".", ",")
        log.write_text(saved, encoding="utf-8-sig", newline="\r\n")
    ask("energy", "fit", *logs, "--out", profile)
    assert profile.read_text() == clean


def test_people_are_told_the_figures_and_the_warnings(profile, logs, capfd):
    for arguments, told in (
        (["fit", *logs, "--out", profile], "once the first has corrected the model"),
        (["predict", profile, logs[0], "--wind-m-s", "-12", "0"], "The airspeed reaches"),
        (["fit", logs[0], "--out", profile], "One flight cannot show the error"),
    ):
        assert main(["energy", *map(str, arguments)]) == 0
        assert told in capfd.readouterr().out


def test_a_refused_fit_loses_no_log_and_no_profile(profile, logs, refusal):
    (hop := logs[0].with_name("hop.csv")).write_text(csv_of(made(seconds=6)))
    before = [path.read_bytes() for path in (profile, *logs)]
    assert "was not written by this command" in refusal("fit", *logs, "--out", logs[0])
    assert "was not written by this command" in refusal("fit", "--out", *logs)
    assert "was not written by this command" in refusal("fit", *logs, "--out", profile.parent)
    assert "the same flight" in refusal("fit", *logs, logs[0], "--out", profile)
    assert "a fit needs 10" in refusal("fit", *logs, hop, "--out", profile)
    assert "over the limit" in refusal("fit", *logs * 501, "--out", profile)
    assert [path.read_bytes() for path in (profile, *logs)] == before


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 2}, "upgrade airforesight"),
        ({"scatter_margin": -1}, "is damaged"),
        ({"scatter_margin": 1e9}, "is damaged"),
        ({"covariance": [[1.0]]}, "is damaged"),
        ({"covariance": (-np.eye(6)).tolist()}, "is damaged"),
    ],
)
def test_a_profile_that_cannot_be_trusted_is_refused(change, cause, profile, logs, refusal):
    profile.write_text(json.dumps(json.loads(profile.read_text()) | change))
    assert cause in refusal("predict", profile, logs[0])


def test_swapped_arguments_are_named(profile, logs, refusal):
    assert "before the log" in refusal("predict", logs[0], profile)


@pytest.mark.parametrize(
    ("power_w", "payload_kg", "options", "cause"),
    [
        (np.full(301, 7.0), 0, ["--mass-kg", "2.5"], "momentum theory needs over 81 W to lift 2.5 kg"),
        (np.full(301, 7.0), 1, [], "momentum theory needs over 33 W to lift 1 kg"),
        (np.random.default_rng(0).exponential(9, 301), 0, [], "of noise between steps"),
    ],
    ids=["known mass", "known payload", "unknown mass"],
)
def test_fit_refuses_a_dead_current_sensor(power_w, payload_kg, options, cause, tmp_path, refusal):
    (log_path := tmp_path / "log.csv").write_text(csv_of(made(payload_kg=payload_kg) | {"power_w": power_w}))
    assert cause in refusal("fit", log_path, *options, "--out", tmp_path / "profile.json")
    assert not (tmp_path / "profile.json").exists()


def test_fit_refuses_one_dead_sensor_among_valid_logs(logs, tmp_path, refusal):
    logs[2].write_text(csv_of(made(power_scale=0.02)))
    assert "2.csv draws 6 W in flight" in refusal("fit", *logs, "--out", tmp_path / "profile.json")


def test_fit_accepts_a_very_small_aircraft():
    fitted = fit([flight_of(made(power_scale=0.025))], mass_kg=0.03)
    assert fitted.profile.power_model.hover_w == pytest.approx(7.5, rel=0.1)


def test_stored_profile_below_the_momentum_theory_limit_is_refused(profile, logs, refusal):
    fields = json.loads(profile.read_text())
    fields["power_model"] |= {"hover_w": 7, "mass_kg": 2.5}
    profile.write_text(json.dumps(fields))
    assert "hover_w=7, but momentum theory needs over 81 W" in refusal("predict", profile, logs[0])
