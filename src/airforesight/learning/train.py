"""Trains any preset, stage by stage. Each finished stage is saved in the model folder, and is not run again."""

import shutil
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import torch

from airforesight.engine.design import Design
from airforesight.engine.manifest import MANIFEST, WEIGHTS, Manifest, ModelFolder, sha256
from airforesight.engine.words import Words
from airforesight.errors import InputError
from airforesight.learning import dagger, pretrain_images, pretrain_text
from airforesight.learning.checkpoint import adopt, begin_model, load_network, store, weights_of
from airforesight.learning.data.dataset import Skipped, find_episodes
from airforesight.learning.devices import frozen_dtype
from airforesight.learning.loop import TENSORBOARD, Run, Stage
from airforesight.learning.objective import Objective, class_weights_of
from airforesight.learning.presets import Recipe
from airforesight.learning.recorded import Recorded
from airforesight.learning.reinforcement import Reinforcement
from airforesight.learning.simulated import Simulated, draw_grounded_states
from airforesight.learning.states import states_of_town
from airforesight.model.nano import NanoTrunk
from airforesight.model.network import AirForesight
from airforesight.model.trunk import Tensors
from airforesight.progress import console
from airforesight.sim.suites import FIRST_VALIDATION_SEED

_ENCODERS = ("trunk.text_encoder.", "trunk.image_encoder.")


@dataclass(frozen=True)
class Plan:
    design: Design
    recipe: Recipe
    episodes: tuple[Path, ...] = ()
    """With none, the states are drawn in the simulator."""
    parent: ModelFolder | None = None
    encoders_only: bool = False
    """Whether that is all that is taken from the parent."""

    @property
    def provenance(self) -> dict[str, Any]:
        """A folder is resumed only if all of this is the same. Episodes are named so that a dataset may move."""
        names = "\n".join(sorted("/".join(folder.parts[-2:]) for folder in self.episodes))
        data = {"episodes": len(self.episodes), "names": sha256(names.encode(errors="replace"))[:16]}
        parent = self.parent and {"weights": self.parent.manifest.fingerprint, "encoders_only": self.encoders_only}
        return {"recipe": self.recipe.model_dump(), "data": data if self.episodes else None, "parent": parent}


class Training:
    def __init__(self, folder: Path, plan: Plan, run: Run) -> None:
        self._plan, self._recipe, self._run, self.skipped = plan, plan.recipe, run, Skipped()
        self._folder = folder.resolve()
        self._check_folder()
        run.accelerator.wait_for_everyone()
        torch.manual_seed(plan.recipe.seed)
        if (self._folder / MANIFEST).exists():
            self.model = ModelFolder.open(str(self._folder))
            self._network = load_network(self.model, frozen_dtype())
            self._recorded = self._read(self.model)
        else:
            self._begin()

    def run(self) -> ModelFolder:
        """Raises OutOfTimeError at the run's deadline."""
        run, recipe, network = self._run, self._recipe, self._network
        stages: dict[str, Callable[[], Stage[Any]]] = {}
        if network.design.preset == "nano" and not self._plan.parent:
            stages["text_encoder"] = lambda: pretrain_text.stage(self._nano, network.design, recipe, run)
            stages["image_encoder"] = lambda: pretrain_images.stage(self._nano, network.design, recipe, run)
        stages |= {f"stage_{number}": partial(self._stage, number) for number in (1, 2) if self._steps(number) != 0}
        stages |= {f"dagger_{number}": partial(self._dagger, number) for number in range(1, recipe.dagger_rounds + 1)}
        if recipe.reinforcement_steps:
            stages["reinforcement"] = lambda: Reinforcement(network, Words(self.model), recipe, run).stage()
        run.accelerator.init_trackers(TENSORBOARD)
        pending_stages = [prepare for name, prepare in stages.items() if name not in self.model.manifest.provenance]
        try:
            for prepare in pending_stages:
                self._complete(prepare)
        finally:
            for tracker in run.accelerator.trackers:
                tracker.finish()
        # A finished model has no work directory, so one that exists there is the user's.
        if pending_stages and run.shard.is_first:
            shutil.rmtree(run.work, ignore_errors=True)
        return self.model

    def _complete(self, prepare: Callable[[], Stage[Any]]) -> None:
        run, started_s = self._run, time.monotonic()
        stage = prepare()
        losses = run.optimise(stage)
        minutes = round((run.earlier_s + time.monotonic() - started_s) / 60, 1)
        record = {stage.name: {"steps": stage.steps, "final_losses": losses, "minutes": minutes}}
        manifest = self.model.manifest
        self._save(manifest.model_copy(update={"provenance": manifest.provenance | record}))

    def _steps(self, stage: int) -> int | None:
        return self._recipe.stage_1_steps if stage == 1 else self._recipe.stage_2_steps

    def _stage(self, number: int) -> Stage[Tensors]:
        recipe, source, steps = self._recipe, self._source, self._steps(number)
        epoch = len(source) / (recipe.batch * recipe.accumulate * self._run.shard.processes)
        return self._policy_stage(
            f"stage_{number}", partial(self._batches, source, recipe.seed + number), epoch if steps is None else steps
        )

    def _policy_stage(self, name: str, batches: Callable[[int], Iterator[Tensors]], steps: float) -> Stage[Tensors]:
        recipe, network, is_first = self._recipe, self._network, name == "stage_1"
        if isinstance(network.trunk, NanoTrunk):
            network.trunk.text_encoder.requires_grad_(False)
            network.trunk.image_encoder.requires_grad_(recipe.tune_image_encoder)
        if recipe.fuel_only:
            network.learn_only_fuel()
        objective = Objective(network, recipe, None if is_first else self._class_weights)
        rate = recipe.stage_1_rate if is_first else recipe.stage_2_rate
        return Stage(name, network, batches, objective, recipe.scaled(steps), rate, recipe.accumulate)

    def _dagger(self, number: int) -> Stage[Tensors]:
        recipe, seed = self._recipe, self._recipe.seed + 2 + number
        flown = dagger.fly_round(self._network, Words(self.model), number, recipe.dagger_episodes, self._run)
        sources = Recorded(find_episodes([flown]), self.model, self.skipped), self._source

        def batches(first: int) -> Iterator[Tensors]:
            streams = [self._batches(each, seed, (first + 1 - turn) // 2) for turn, each in enumerate(sources)]
            while True:
                yield next(streams[first % 2])
                first += 1

        return self._policy_stage(f"dagger_{number}", batches, recipe.dagger_steps)

    def _batches(self, source: Recorded | Simulated, seed: int, first: int) -> Iterator[Tensors]:
        return source.shuffled(self._recipe.batch, first, seed, self._run.shard, self._run.workers)

    @cached_property
    def _source(self) -> Recorded | Simulated:
        if self._recorded:
            return self._recorded
        design, towns = self._network.design, self._recipe.scaled(self._recipe.towns)
        if design.reads_tracks:
            return Simulated(partial(draw_grounded_states, design), towns, self._run)
        return Simulated(partial(states_of_town, self._nano.image_encoder.cpu().eval(), design), towns, self._run)

    @cached_property
    def _class_weights(self) -> torch.Tensor:
        classes = len(self._network.design.map_classes)
        return class_weights_of(self._batches(self._source, 0, 0), classes, len(self._source))

    @property
    def _nano(self) -> NanoTrunk:
        assert isinstance(self._network.trunk, NanoTrunk)
        return self._network.trunk

    def _check_folder(self) -> None:
        folder = self._folder
        if (folder / MANIFEST).exists():
            manifest = ModelFolder.open(str(folder)).manifest
            design = self._plan.design.model_copy(update={"base_revision": manifest.design.base_revision})
            # A recipe that was stored by an earlier release lacks the settings that came since.
            stored = manifest.provenance | {"recipe": Recipe().model_dump() | manifest.provenance.get("recipe", {})}
            same = all(stored.get(key) == value for key, value in self._plan.provenance.items())
            if not same or design != manifest.design:
                raise InputError(f"{folder} holds a model trained with other options or data: choose another folder.")
        elif folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder} is not empty: choose a new folder.")

    def _begin(self) -> None:
        """Nothing is written until the data, the base model and the parent have all been found usable."""
        plan = self._plan
        draft = begin_model(self._folder, plan.design, plan.parent)
        self._recorded = self._read(draft)
        self._network = AirForesight(draft.design, frozen_dtype())
        if plan.parent:
            adopt(self._network, plan.parent, _ENCODERS if plan.encoders_only else ())
        simulated = self._recorded is None or self._recorded.simulated == self._recorded.episodes
        domain = "simulation" if simulated else "recorded flights"
        if draft.design.reads_tracks:
            domain = "synthetic tracks and simulated depth"
        elif plan.parent and plan.parent.manifest.domain != "simulation":
            domain = plan.parent.manifest.domain
        inherited = {"of_the_parent": plan.parent.manifest.provenance} if plan.parent else {}
        manifest = Manifest(design=draft.design, domain=domain, provenance=plan.provenance | inherited, sha256={})
        self._save(manifest, {name: draft.read(name) for name in draft.design.tokenizers})

    def _read(self, model: ModelFolder) -> Recorded | None:
        if not self._plan.episodes:
            return None
        recorded, design = Recorded(self._plan.episodes, model, self.skipped), model.design
        if recorded.highest_seed >= FIRST_VALIDATION_SEED:
            raise InputError(
                f"the data holds town {recorded.highest_seed}, which is kept for validation or testing: "
                f"collect seeds below {FIRST_VALIDATION_SEED}."
            )
        if recorded.has_maps or not (design.current_map or design.future_map):
            return recorded
        if self._plan.parent is None or self._plan.encoders_only:
            raise InputError(
                "no episode has maps to learn: run `airforesight annotate`, or set current_map and future_map to false."
            )
        console.print("No episode is annotated, so the two imagined maps are not trained further.")
        return recorded

    def _save(self, manifest: Manifest, files: dict[str, bytes] | None = None) -> None:
        self._run.accelerator.wait_for_everyone()
        if self._run.shard.is_first:
            store(self._folder, manifest, (files or {}) | {WEIGHTS: weights_of(self._network)})
        self._run.accelerator.wait_for_everyone()
        self.model = ModelFolder.open(str(self._folder))
