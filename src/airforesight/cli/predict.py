"""`airforesight predict`."""

from argparse import Namespace

import numpy as np

from airforesight.cli.answer import Answer
from airforesight.engine.agent import Agent
from airforesight.engine.images import read_view
from airforesight.engine.manifest import ModelFolder
from airforesight.geometry.frames import Pose
from airforesight.language.guard import check_instruction


def run(arguments: Namespace) -> Answer:
    # Every input is validated before the backend loads, which can build a TensorRT engine.
    check_instruction(arguments.instruction)
    model_config = ModelFolder.open(arguments.model).design
    model_config.require_pixel_input()
    frames = {view: read_view(arguments.images, view) for view in model_config.views}
    agent = Agent(arguments.model)
    # The vehicle is at the origin and faces east, so (east, north, up) is also (forward, left, up).
    understood = agent.begin(arguments.instruction, Pose(np.array([0.0, 0.0, -arguments.height_m]), np.eye(3)))
    policy = agent.policy
    decision = agent.decide(frames, Pose(np.zeros(3), np.eye(3)))
    forward_m, left_m, up_m = waypoint_m = decision.waypoint_m.round(3).tolist()
    fields = {
        "waypoint": waypoint_m,
        "stop_probability": round(decision.stop_probability, 4),
        "backend": policy.backend.name,
        "understood": understood,
    }
    text = (
        f"Waypoint: {forward_m:.1f} m forward, {left_m:.1f} m left, {up_m:.1f} m up. "
        f"Stop probability: {decision.stop_probability:.2f}. Backend: {policy.backend.name}."
    )
    return Answer(fields, text if understood else f"{text}\nThe model was not trained to find that.")
