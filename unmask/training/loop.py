"""The one training loop, for every task and any number of processes."""

import copy
import functools
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import send_to_device
from torch.optim.swa_utils import get_ema_multi_avg_fn
from torch.utils.data import DataLoader, default_collate

from unmask.errors import UnmaskError
from unmask.parallel import Shards
from unmask.training.checkpoints import Checkpoints
from unmask.training.data.batch_augment import BatchRng
from unmask.training.interruption import catching_signals, surviving_workers
from unmask.training.journal import Journal
from unmask.training.optimizer import Optimizers
from unmask.training.settings import Settings
from unmask.training.task import Batch, Examples, Stream, Task, batch_numbers, echoed


@dataclass
class Position:
    step: int = 0
    seconds: float = 0
    best_error: float = math.inf


class Trainer:
    def __init__(
        self,
        task: Task,
        examples: tuple[Examples, Examples],
        settings: Settings,
        accelerator: Accelerator,
        output: Path,
    ) -> None:
        """`examples` are for training and for validation."""
        self.settings, self.accelerator, self.output = settings, accelerator, output
        self.notes: dict[str, Any] = {}  # kept in checkpoints
        self.training, self.validation = examples
        self.micro_batch = settings.micro_batch_size(accelerator.num_processes)
        layout = torch.channels_last if settings.channels_last else torch.contiguous_format
        self.task = task.to(accelerator.device, memory_format=layout).train()  # type: ignore[call-overload]
        device, dtype = accelerator.device.type, settings.dtype(accelerator.device)
        self.autocast = functools.partial(torch.autocast, device, dtype, enabled=dtype != torch.float32)
        self.scaler = torch.amp.GradScaler(device) if dtype == torch.float16 else None
        self.optimizers = Optimizers(task, settings, dtype == torch.bfloat16)
        self.wrapped = accelerator.prepare(task)
        if settings.compile:
            self.wrapped = torch.compile(self.wrapped)
        self.average = copy.deepcopy(task.model).eval().requires_grad_(False)
        self.averaged = _real_tensors(self.average), _real_tensors(task.model)
        self.checkpoints = Checkpoints(output / "checkpoints", settings.keep)
        self.position = Position()

    @property
    def progress(self) -> float:
        if self.settings.minutes:
            return self.position.seconds / (60 * self.settings.minutes)
        return self.position.step / self.settings.steps

    def state(self) -> dict[str, Any]:
        parts = {name: part.state_dict() for name, part in self._stateful().items()}
        return {**parts, "position": asdict(self.position), **self.notes}

    def restore(self, state: dict[str, Any]) -> None:
        for name, part in self._stateful().items():
            if name in state:
                part.load_state_dict(state[name])
        self.position = Position(**state["position"])

    def run(self, start: Callable[[], None] = lambda: None) -> int | None:
        """Train to the end of the schedule or to `stop_after`. Returns the signal that stopped it early, if any.

        Nothing is written until a step has worked, and `start` has been called.
        """
        settings, position, shards, first_step = self.settings, self.position, Shards(), self.position.step

        @functools.cache
        def started() -> Journal | None:
            start()
            return Journal(self.output, self.accelerator, first_step) if shards.is_main else None

        sums: dict[str, Any] = defaultdict(float)
        with catching_signals() as caught:
            batches, stopped_by, clock, logged = self.batches(), 0, time.monotonic(), copy.copy(position)
            while self.progress < 1 and position.step < (settings.stop_after or math.inf) and not stopped_by:
                for name, term in self.step(batches).items():
                    sums[name] += term
                journal, now = started(), time.monotonic()
                # The hosts agree on the time and on when to stop, without waiting for their devices.
                seconds, signals = zip(*shards.gather((now - clock, caught[-1])), strict=True)
                position.seconds, clock, stopped_by = position.seconds + seconds[0], now, max(signals)
                ending = self.progress >= 1 or position.step == settings.stop_after or stopped_by > 0
                logs, saves = (ending or position.step % x == 0 for x in (settings.log_every, settings.save_every))
                summary = self._summary(sums, logged) if logs or saves else {}
                if journal:
                    journal.advance(self.progress, position.step * settings.batch_size, summary)
                if logs:
                    if journal:
                        journal.scalars(position.step, summary)
                    sums, logged = defaultdict(float), copy.copy(position)
                if saves:
                    self._save(None if stopped_by else journal)
        if journal := started():
            self.average.save_pretrained(self.output / "model")
            journal.close()
        return stopped_by or None

    def batches(self) -> Iterator[Batch]:
        """This process's batches from the current step on."""
        return echoed(self._fresh_parts, self.position.step * self.settings.accumulate, self.settings.echo)

    def _fresh_parts(self, number: int) -> Iterator[Batch]:
        accelerator, size = self.accelerator, self.micro_batch // self.settings.echo
        first = number * size * accelerator.num_processes
        loader: DataLoader[Any] = DataLoader(
            Stream(self.training, self.settings.seed),  # type: ignore[arg-type]
            batch_sampler=batch_numbers(first, size, accelerator.process_index, accelerator.num_processes),  # type: ignore[arg-type]
            pin_memory=accelerator.device.type == "cuda",
            **surviving_workers(self.settings.loader_workers(accelerator.device)),
        )
        for batch in loader:
            if "pixels" in batch and not self.settings.channels_last:  # convolutions follow their input's layout
                batch["pixels"] = batch["pixels"].movedim(-1, 1).contiguous().movedim(1, -1)
            yield send_to_device(batch, accelerator.device, non_blocking=loader.pin_memory)

    def step(self, batches: Iterator[Batch]) -> dict[str, torch.Tensor]:
        """One update of the weights and of their average."""
        settings, position = self.settings, self.position
        torch.manual_seed(hash((settings.seed, position.step, self.accelerator.process_index)))
        means: dict[str, Any] = defaultdict(float)
        progress = torch.full((), self.progress, device=self.accelerator.device)
        for part in range(settings.accumulate):
            batch = self.task.augment(next(batches), self._batch_rng(part))
            with self.accelerator.no_sync(self.wrapped) if part + 1 < settings.accumulate else nullcontext():
                with self.autocast():
                    terms = self.wrapped(batch | {"progress": progress})
                loss = torch.stack([term.float() for term in terms.values()]).sum() / settings.accumulate
                self.accelerator.backward(self.scaler.scale(loss) if self.scaler else loss)
            for name, term in terms.items():
                means[name] += term.detach().float() / settings.accumulate
        self.optimizers.step(settings.lr_scale(position.step, self.progress), self.scaler)
        position.step += 1
        # Early on the average forgets fast, so that short runs do not keep their random start.
        decay = min(settings.ema, position.step / (position.step + 20))
        get_ema_multi_avg_fn(decay)(*self.averaged, None)  # AveragedModel would wait for the device on every step
        return means

    def _batch_rng(self, part: int) -> BatchRng:
        first = (part * self.accelerator.num_processes + self.accelerator.process_index) * self.micro_batch
        generator = torch.Generator(self.accelerator.device).manual_seed(hash((self.settings.seed, self.position.step)))
        return BatchRng(generator, self.settings.batch_size, slice(first, first + self.micro_batch))

    def _stateful(self) -> dict[str, Any]:
        parts = {"task": self.task, "average": self.average, "optimizers": self.optimizers}
        return parts if self.scaler is None else {**parts, "scaler": self.scaler}

    def _summary(self, sums: dict[str, torch.Tensor], since: Position) -> dict[str, float]:
        """Means over the processes and the steps `since`. Only this, and saving, wait for the device."""
        steps, seconds = self.position.step - since.step, self.position.seconds - since.seconds
        means = (self.accelerator.reduce(torch.stack(list(sums.values())), "mean") / steps).tolist()
        if not math.isfinite(sum(means)):
            raise self._diverged()
        losses = {f"loss/{name}": mean for name, mean in zip(sums, means, strict=True)}
        speed = steps * self.settings.batch_size / seconds
        return {**losses, "images_per_second": speed, "minutes": self.position.seconds / 60}

    def _diverged(self) -> UnmaskError:
        return UnmaskError(
            f"training diverged by step {self.position.step}; the checkpoints before it are intact. "
            "Resume with a lower trainer.lr and allow_changes=true"
        )

    def _save(self, journal: Journal | None) -> None:
        """Validate, if given a journal to tell, and write a checkpoint."""
        if not all(value.isfinite().all() for value in self.task.state_dict().values()):
            raise self._diverged()
        if not self.accelerator.is_main_process:
            return
        error = self._validate(journal) if journal else math.inf
        best = error < self.position.best_error
        if best:
            self.position.best_error = error
            self.average.save_pretrained(self.output / "best")
        self.checkpoints.save(self.state(), self.position.step, best)
        self.average.save_pretrained(self.output / "model")

    @torch.no_grad()
    def _validate(self, journal: Journal) -> float:
        stream, count = Stream(self.validation, 0), min(len(self.validation), self.settings.validation_size)
        scores: dict[str, float] = defaultdict(float)
        shown: list[torch.Tensor] = []
        for first in range(0, count, self.micro_batch):
            examples = [stream[number] for number in range(first, min(first + self.micro_batch, count))]
            with self.autocast():
                batch = send_to_device(default_collate(examples), self.accelerator.device)
                means, pictures = self.task.validate(self.average, batch)
            for name, mean in means.items():
                scores[name] += float(mean) * len(examples) / count
            shown += pictures[: 12 - len(shown)].cpu()
        journal.validation(self.position.step, scores, torch.stack(shown))
        return scores["error"]


def _real_tensors(model: torch.nn.Module) -> list[torch.Tensor]:
    return [value for value in model.state_dict().values() if value.is_floating_point()]
