"""What `airforesight doctor` checks. It starts no node, and sends the stack nothing. This module imports no ROS."""

import shutil
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from airforesight.engine import cuda
from airforesight.engine.grounded_inputs import build_grounded_inputs
from airforesight.engine.manifest import ModelFolder
from airforesight.engine.policy import Policy, observe
from airforesight.errors import InputError
from airforesight.flight.navigator import get_rig_error
from airforesight.geometry.course import Course
from airforesight.geometry.frames import Pose
from airforesight.installation import PROFILE_VARIABLES, get_profile_path, require_ros
from airforesight.nodes import bringup
from airforesight.parameters import Parameters
from airforesight.perception import model_store

Verdict = Literal["ok", "warning", "failed", "unchecked"]

_LEAST_SHARED_BYTES, _LEAST_ROOM_BYTES = 512_000_000, 1_000_000_000


@dataclass(frozen=True)
class Finding:
    check: str
    verdict: Verdict
    detail: str
    """Unless all is well, the cause and the remedy."""


@dataclass
class Checkup:
    vehicle: str
    namespace: str
    model_name: str | None
    params_file: Path | None

    def findings(self) -> Iterator[Finding]:
        checks: dict[str, Callable[[], tuple[Verdict, str]]] = {
            "ros": self._ros,
            "dds": self._dds,
            "parameters": lambda: ("ok", f"they give {len(self._nodes)} nodes"),
            "model": self._weights,
            "rig": self._rig,
            "engine": self._engine,
            "search models": self._search_models,
            "battery profile": self._profile,
            "disk": self._disk,
            "stack": self._stack,
        }
        causes, self._heard = dict[str, str](), list[Finding]()
        for name, check in checks.items():
            try:
                yield Finding(name, *check())
            except (InputError, OSError) as error:
                if (first := causes.setdefault(str(error), name)) == name:
                    yield Finding(name, "failed", str(error))
                else:
                    yield Finding(name, "unchecked", f"mend {first} first.")
        yield from self._heard

    @cached_property
    def _configuration(self) -> tuple[ModelFolder, Parameters]:
        return bringup.resolve_configuration(self.vehicle, self.model_name, self.params_file, self.namespace, {})

    @property
    def _model(self) -> ModelFolder:
        return self._configuration[0]

    @property
    def _parameters(self) -> Parameters:
        return self._configuration[1]

    @property
    def _nodes(self) -> tuple[str, ...]:
        return bringup.nodes_of(self.vehicle, self._parameters, self._model.design)

    @property
    def _is_real(self) -> bool:
        return not bringup.is_simulated(self.vehicle)

    def _ros(self) -> tuple[Verdict, str]:
        require_ros()
        return "ok", "one ROS 2, with the generated interfaces"

    def _dds(self) -> tuple[Verdict, str]:
        variables = bringup.environment_of(self.vehicle, "navigator")
        if not Path(profile := get_profile_path(variables)).is_file():
            names = " or ".join(PROFILE_VARIABLES)
            return "failed", f"{names} names {profile}, which does not exist: correct or unset it."
        if (middleware := variables.get("RMW_IMPLEMENTATION") or "rmw_fastrtps_cpp") != "rmw_fastrtps_cpp":
            return "warning", f"{middleware} has never been tried, and ignores our settings: unset RMW_IMPLEMENTATION."
        if variables.get("ROS_LOCALHOST_ONLY") == "1" or variables.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "OFF":
            return "warning", (
                "discovery is limited, and PX4's agent may go unheard: "
                "unset ROS_LOCALHOST_ONLY and ROS_AUTOMATIC_DISCOVERY_RANGE."
            )
        if (free := shutil.disk_usage("/dev/shm").free) < _LEAST_SHARED_BYTES:
            return "warning", f"/dev/shm has {free / 1e6:.0f} MB free, and frames pass through it: give it 512 or more."
        return "ok", f"domain {variables.get('ROS_DOMAIN_ID') or 0}, with {profile}"

    def _weights(self) -> tuple[Verdict, str]:
        manifest = self._model.manifest
        if self._is_real and manifest.domain == "simulation":
            return "warning", "it has seen only simulation: use `grounded`, or train `onboard` on your own flights."
        return "ok", f"{manifest.design.preset}, weights {manifest.fingerprint}, whole and on this computer"

    def _rig(self) -> tuple[Verdict, str]:
        views = self._parameters.navigator.cameras
        # A search does not use the policy.
        if self._parameters.mission.search != "always" and (error := get_rig_error(self._model.manifest, views)):
            return "failed", error
        return "ok", f"colour from {', '.join(views)}"

    def _engine(self) -> tuple[Verdict, str]:
        settings, design, origin = self._parameters.navigator, self._model.design, Pose(np.zeros(3), np.eye(3))
        policy = Policy(self._model, settings.backend, settings.threads, settings.precision)
        frames = np.zeros((len(design.views), design.image_px, design.image_px, 3), np.uint8)
        if design.reads_tracks:
            situation = build_grounded_inputs(design, Course(origin), {}, (), origin)
        else:
            situation = observe(design, Course(origin), frames, origin, None)
        brief, times_s = policy.brief("a red car"), []
        for _ in range(3):
            started_s = time.monotonic()
            policy.infer(brief, situation, origin)
            times_s.append(time.monotonic() - started_s)
        told = f"a decision takes {1000 * min(times_s):.1f} ms on {policy.backend.name}, in {policy.backend.precision}"
        if min(times_s) > settings.max_decision_s:
            return "failed", f"{told}, which is over max_decision_s: use TensorRT, more `threads` or a smaller model."
        if settings.backend == "auto" and policy.backend.name == "onnxruntime" and cuda.gpu_name():
            return "warning", f"{told}, and the GPU is idle: install TensorRT, or see why it failed on standard error."
        return "ok", told

    def _search_models(self) -> tuple[Verdict, str]:
        if (perception := self._parameters.derive_perception_settings(self._model.design)) is None:
            return "ok", "none is needed"
        if missing := model_store.find_missing_files(perception.backend):
            return "failed", f"{len(missing)} files are missing: run `airforesight compile --search` with a network."
        return "ok", f"in {model_store.get_model_directory()}"

    def _profile(self) -> tuple[Verdict, str]:
        settings = self._parameters.fuel_monitor
        model, bound = settings.aircraft()
        if self._is_real and not (settings.profile or "hover_w" in settings.model_fields_set):
            return "warning", "the aircraft's power is a guess: give `fuel_monitor` a `profile` from `energy fit`."
        return "ok", f"it hovers on {model.hover_w:.0f} W, and the way home is costed {bound:.2f} times over"

    def _disk(self) -> tuple[Verdict, str]:
        if not (settings := self._parameters.recorder).record:
            return "ok", "nothing is recorded"
        room_bytes, lack = settings.room()
        if room_bytes < min(_LEAST_ROOM_BYTES, settings.most_gb * 1e8):
            return "warning", f"recording will stop within {max(room_bytes, 0) / 1e6:.0f} MB, as {lack}"
        return "ok", f"{room_bytes / 1e9:.1f} GB can be recorded in {settings.path}"

    def _stack(self) -> tuple[Verdict, str]:
        """The running nodes judge PX4's link and each camera, as they do before a flight."""
        require_ros()
        from airforesight.nodes.client import Client

        expected = set(self._nodes) - set(bringup.SIMULATORS)
        with Client(self.vehicle, self.namespace) as client:
            heard = client.health()
        if not heard:
            return "failed" if self._is_real else "unchecked", (
                f"none is heard in {self.namespace}, so PX4 and the cameras are not checked: "
                "launch it with no instruction, and ask again."
            )
        for node, entries in sorted(heard.items()):
            for each in entries:
                values = ", ".join(f"{key} {value}" for key, value in each.values.items() if value not in ("", "nan"))
                if each.fault or values:
                    verdict: Verdict = "failed" if each.fault else "ok"
                    self._heard.append(Finding(f"{node}: {each.name}", verdict, each.fault or values))
        if silent := sorted(expected - heard.keys()):
            return "failed", f"{', '.join(silent)} cannot be heard: see the log, and start the stack again."
        return "ok", f"{len(heard)} nodes answer in {self.namespace}"
