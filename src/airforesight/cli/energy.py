"""`airforesight energy fit` and `energy predict`."""

import math
from argparse import Namespace
from dataclasses import asdict
from statistics import fmean

from airforesight.cli.answer import Answer
from airforesight.common.outputs import check_replaceable, match_header
from airforesight.energy.logs.flight import Conditions
from airforesight.energy.logs.reader import read_flight
from airforesight.energy.profile import Profile
from airforesight.errors import InputError

MAX_LOGS = 2000
_ERRORS = ("error", "second_half_error", "corrected_second_half_error")


def run(arguments: Namespace) -> Answer:
    given = Conditions(arguments.payload_kg, tuple(arguments.wind_m_s) if arguments.wind_m_s else None)
    answer = _fit(arguments, given) if arguments.action == "fit" else _predict(arguments, given)
    return Answer(answer.fields, "\n".join([answer.text, *answer.fields["warnings"]]))


def _fit(arguments: Namespace, given: Conditions) -> Answer:
    # SciPy's optimiser takes longer to import than a prediction takes.
    from airforesight.energy.fitting import fit

    if len(arguments.logs) > MAX_LOGS:
        raise InputError(f"{len(arguments.logs):,} logs are over the limit of {MAX_LOGS:,}: give the newest.")
    check_replaceable(arguments.out, match_header('"power_model"'))
    fitted = fit([read_flight(log, given, with_power=True) for log in arguments.logs], arguments.mass_kg)
    profile, scores = fitted.profile, [asdict(score) for score in fitted.scores]
    profile.save(arguments.out)

    means = {f"mean_{name}": fmean(abs(each[name]) for each in scores) if scores else None for name in _ERRORS}
    margin, model = math.expm1(profile.scatter_margin), profile.power_model
    fields = {"profile": str(arguments.out), "flights": profile.flights, "power_model": model.model_dump()}
    scored = (
        "On flights left out of the fit, the mean error is {mean_error:.1%}.\n"
        "On their second halves it is {mean_second_half_error:.1%}, "
        "and {mean_corrected_second_half_error:.1%} once the first has corrected the model."
    )
    lines = (
        f"Wrote {arguments.out}: {model.hover_w:.0f} W to hover at {model.mass_kg:.2f} kg.",
        scored.format(**means) if scores else "One flight cannot show the error: fit more, to narrow the bound.",
        f"The bound is {margin:.1%} over the estimate, and more on a flight that is unlike these.",
    )
    return Answer(
        {**fields, **means, "margin": margin, "scores": scores, "warnings": fitted.warnings}, "\n".join(lines)
    )


def _predict(arguments: Namespace, given: Conditions) -> Answer:
    profile = Profile.load(arguments.profile)
    flight = read_flight(arguments.log, given, with_power=False)
    prediction = profile.predict(flight.motion)
    fields = asdict(prediction) | {
        "flight_s": flight.motion.total_s,
        "payload_kg": float(flight.motion.payload_kg.max()),
        "warnings": [*flight.warnings, *prediction.warnings],
    }
    text = (
        "{predicted_wh:.2f} Wh, and at most {upper_wh:.2f} Wh, for {flight_s:.0f} s with {payload_kg:g} kg of payload."
    )
    return Answer(fields, text.format(**fields))
