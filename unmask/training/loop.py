"""The one training loop, for every task and any number of processes."""

import atexit
import copy
import math
import multiprocessing
import signal
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import send_to_device
from torch.optim.swa_utils import get_ema_multi_avg_fn
from torch.utils.data import DataLoader, default_collate

from unmask.errors import UnmaskError
from unmask.training.checkpoints import Checkpoints
from unmask.training.data.batch_augment import BatchRng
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
        recipe: dict[str, Any] | None = None,
    ) -> None:
        """`examples` are for training and for validation; `recipe` is kept in checkpoints for resuming to compare."""
        self.settings, self.accelerator, self.output, self.recipe = settings, accelerator, output, recipe or {}
        self.training, self.validation = examples
        self.share = settings.share_of_batch(accelerator.num_processes)
        layout = torch.channels_last if settings.channels_last else torch.contiguous_format
        self.task = task.to(accelerator.device, memory_format=layout).train()  # type: ignore[call-overload]
        self.optimizers = Optimizers(task, settings, accelerator.mixed_precision == "bf16")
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
        return {**parts, "position": asdict(self.position), "recipe": self.recipe}

    def restore(self, state: dict[str, Any]) -> None:
        for name, part in self._stateful().items():
            if name in state:
                part.load_state_dict(state[name])
        self.position = Position(**state["position"])

    def run(self) -> int | None:
        """Train to the end of the schedule or to `stop_after`. Returns the signal that stopped it early, if any."""
        settings, position = self.settings, self.position
        journal = Journal(self.output, self.accelerator, position.step) if self.accelerator.is_main_process else None
        sums: dict[str, float] = defaultdict(float)
        with _catching_signals() as caught:
            batches, stopped_by, clock = self.batches(), 0, time.monotonic()
            while self.progress < 1 and position.step < (settings.stop_after or math.inf) and not stopped_by:
                own_terms = self.step(batches)
                # One exchange a step keeps the processes agreed on the loss, the time and when to stop.
                now = time.monotonic()
                terms, seconds, stopped_by = self._agree(own_terms, now - clock, caught[-1])
                position.seconds, clock = position.seconds + seconds, now
                if not math.isfinite(loss := sum(terms.values())):
                    raise self._diverged()
                for name, value in {**terms, "seconds": seconds, "steps": 1}.items():
                    sums[name] += value
                ending = self.progress >= 1 or position.step == settings.stop_after or stopped_by > 0
                if journal:
                    journal.advance(self.progress, position.step * settings.batch_size, loss)
                    if ending or position.step % settings.log_every == 0:
                        journal.scalars(position.step, self._summary(sums))
                        sums.clear()
                if ending or position.step % settings.save_every == 0:
                    self._save(None if stopped_by else journal)
        if journal:
            self.average.save_pretrained(self.output / "model")
            journal.close()
        return stopped_by or None

    def batches(self) -> Iterator[Batch]:
        """This process's batches from the current step on."""
        return echoed(self._fresh_parts, self.position.step * self.settings.accumulate, self.settings.echo)

    def _fresh_parts(self, number: int) -> Iterator[Batch]:
        accelerator, size = self.accelerator, self.share // self.settings.echo
        first = number * size * accelerator.num_processes
        loader: DataLoader[Any] = DataLoader(
            Stream(self.training, self.settings.seed),  # type: ignore[arg-type]
            batch_sampler=batch_numbers(first, size, accelerator.process_index, accelerator.num_processes),  # type: ignore[arg-type]
            num_workers=self.settings.loader_workers(accelerator.device),
            pin_memory=accelerator.device.type == "cuda",
            worker_init_fn=_prepare_worker,
        )
        if loader.num_workers:
            atexit.register(_kill_workers)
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
                terms = self.wrapped(batch | {"progress": progress})
                self.accelerator.backward(sum(terms.values()) / settings.accumulate)
            for name, term in terms.items():
                means[name] += term.detach() / settings.accumulate
        self.optimizers.step(settings.lr_scale(position.step, self.progress), self.accelerator.scaler)
        position.step += 1
        # Early on the average forgets fast, so that short runs do not keep their random start.
        decay = min(settings.ema, position.step / (position.step + 20))
        get_ema_multi_avg_fn(decay)(*self.averaged, None)  # AveragedModel would wait for the device on every step
        return means

    def _batch_rng(self, part: int) -> BatchRng:
        first = (part * self.accelerator.num_processes + self.accelerator.process_index) * self.share
        generator = torch.Generator(self.accelerator.device).manual_seed(hash((self.settings.seed, self.position.step)))
        return BatchRng(generator, self.settings.batch_size, slice(first, first + self.share))

    def _stateful(self) -> dict[str, Any]:
        parts = {"task": self.task, "average": self.average, "optimizers": self.optimizers}
        return parts if self.accelerator.scaler is None else {**parts, "scaler": self.accelerator.scaler}

    def _agree(
        self, terms: dict[str, torch.Tensor], seconds: float, caught: int
    ) -> tuple[dict[str, float], float, int]:
        losses = torch.stack([term.float() for term in terms.values()])
        everyone = self.accelerator.gather(torch.cat([losses, losses.new_tensor([seconds, caught])])[None]).cpu()
        means = dict(zip(terms, everyone[:, :-2].mean(0).tolist(), strict=True))
        return means, everyone[0, -2].item(), int(everyone[:, -1].max())

    def _summary(self, sums: dict[str, float]) -> dict[str, float]:
        losses = {
            f"loss/{name}": total / sums["steps"] for name, total in sums.items() if name not in ("steps", "seconds")
        }
        speed = sums["steps"] * self.settings.batch_size / sums["seconds"]
        return {**losses, "images_per_second": speed, "minutes": self.position.seconds / 60}

    def _diverged(self) -> UnmaskError:
        return UnmaskError(
            f"training diverged at step {self.position.step}; the checkpoints before it are intact. "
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
        for first in range(0, count, self.share):
            examples = [stream[number] for number in range(first, min(first + self.share, count))]
            with self.accelerator.autocast():
                batch = send_to_device(default_collate(examples), self.accelerator.device)
                means, pictures = self.task.validate(self.average, batch)
            for name, mean in means.items():
                scores[name] += float(mean) * len(examples) / count
            shown += pictures[: 12 - len(shown)].cpu()
        journal.validation(self.position.step, scores, torch.stack(shown))
        return scores["error"]


def _real_tensors(model: torch.nn.Module) -> list[torch.Tensor]:
    return [value for value in model.state_dict().values() if value.is_floating_point()]


STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def _catching_signals() -> Iterator[list[int]]:
    """Note Ctrl-C and SIGTERM instead of dying of them; the list ends with the latest, or 0."""
    caught = [0]
    numbers = STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, lambda received, _: caught.append(received)) for number in numbers}
    try:
        yield caught
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _kill_workers() -> None:
    """After an uncaught error Python would send them SIGTERM, which they outlive, and then wait for ever."""
    for worker in multiprocessing.active_children():
        worker.kill()


def _prepare_worker(_: int) -> None:
    """Schedulers signal the whole process group; loaders must outlive the step that is being finished."""
    import cv2

    cv2.setNumThreads(0)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: None)
