"""What OpenUAV's assistant can tell a policy. No real vehicle has one, so flights are given none."""

from enum import IntEnum

import numpy as np

from airforesight.geometry.frames import Array


class Hint(IntEnum):
    TAKE_OFF, CRUISE, LEFT, RIGHT, LANDING = range(5)


def one_hot(hint: Hint | None) -> Array:
    return np.array([each is hint for each in Hint], np.float32)
