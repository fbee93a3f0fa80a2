"""Our RePaint and DDRM against diffusers' and deepinv's as they run by default: the same prior, steps and faces.

    pip install --no-deps --target PEERS deepinv==0.5.0 einops natsort h5py
    PYTHONPATH=PEERS python benchmarks/diffusion_peers.py data/pairs

The peers get the whole batch too. RePaint runs at the `repaint-quick` steps, to keep this short.
"""

import sys
import time
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import deepinv
import diffusers
import numpy as np
import torch

from unmask.devices import Runtime
from unmask.faces.compositing import cut_out
from unmask.faces.finder import FaceAnalyser
from unmask.inpainters import load_inpainter
from unmask.inpainters.diffusion.ddrm import ddrm
from unmask.inpainters.diffusion.problem import Problem, Schedule
from unmask.io.files import find_images
from unmask.io.images import read_mask, read_pixels
from unmask.networks.prior import Prior

FACES = 8


class NoisePredictor(diffusers.ModelMixin):
    def __init__(self, prior: Prior) -> None:
        super().__init__()
        self.prior = prior

    def forward(self, x, timestep):
        return SimpleNamespace(sample=self.prior(x, timestep).noise)


def diffusers_repaint(prior, images, holes):
    scheduler = diffusers.RePaintScheduler(beta_schedule="squaredcos_cap_v2")
    pipeline = diffusers.RePaintPipeline(NoisePredictor(prior), scheduler)
    pipeline.set_progress_bar_config(disable=True)
    result = pipeline(images, 1 - holes, 50, eta=1, jump_length=5, jump_n_sample=4, output_type="np").images
    return torch.from_numpy(result).permute(0, 3, 1, 2) * 2 - 1


def deepinv_ddrm(prior, images, holes):
    schedule = Schedule(prior.alphas_cumprod, 20)
    sigmas = [sigma_t / alpha_t for alpha_t, sigma_t in map(schedule.scales, range(20))]

    def denoise(u, sigma):
        level = sigmas.index(sigma)
        return prior(u * schedule.scales(level)[0], torch.tensor(schedule.timesteps[level])).clean

    sampler = deepinv.sampling.DDRM(denoise, sigmas[::-1])
    # It takes one mask for a batch, so faces with their own masks go one at a time.
    masks = [(1 - hole).expand(3, -1, -1) for hole in holes]
    operators = [deepinv.physics.Inpainting(x.shape, x, noise_model=deepinv.physics.GaussianNoise(0.0)) for x in masks]
    return torch.cat([sampler(image[None].clone(), physics) for image, physics in zip(images, operators, strict=True)])


def ddrm_gap(prior, image, hole) -> float:
    """With the same draws, once deepinv's division of its noise by the root of 2 is undone."""
    schedule, fixed = Schedule(prior.alphas_cumprod, 20), 0.1 * torch.randn_like(image)
    problem = Problem(
        image, hole < 0.5, lambda x, at: prior(x, torch.tensor(schedule.timesteps[at])), schedule, lambda: fixed
    )
    ours = ddrm(problem)
    with patch("torch.randn_like", lambda _: fixed * 2**0.5):
        return float(((ours - deepinv_ddrm(prior, image, hole)) * hole).abs().max())


def main(pairs: Path) -> None:
    prior, plain, names = (
        Prior.from_pretrained(),
        Runtime("cpu", tuned=False),
        list(find_images(pairs / "clean"))[:FACES],
    )
    photos, masks = (
        [read(pairs / x / f"{name}.png") for name in names]
        for x, read in (("clean", read_pixels), ("masks", read_mask))
    )
    frames = [load_inpainter("ddrm").frame(analysis.landmarks) for _, analysis in FaceAnalyser().main_faces(photos)]
    truth = plain.images([frame.crop(photo, prior.size) for photo, frame in zip(photos, frames, strict=True)])
    holes = torch.tensor(np.array([cut_out(*x, prior.size)[1] for x in zip(photos, masks, frames, strict=True)]))[
        :, None
    ].float()
    compare(truth, holes)


@torch.no_grad()
def compare(truth, holes, weights=None) -> None:
    """On faces at the prior's size. Both sides give the sampler's own pixels."""
    prior, images = Prior.from_pretrained(weights), truth * (1 - holes)
    print(f"DDRM differs from deepinv's by at most {ddrm_gap(prior, images[:1], holes[:1]):.1e}")

    def measure(sampler, *arguments):
        start, result = time.perf_counter(), sampler(*arguments)
        taken, errors = time.perf_counter() - start, ((result.clamp(-1, 1) - truth) ** 2 * holes).mean((1, 2, 3))
        return taken / FACES, float((10 * torch.log10(4 * holes.mean((1, 2, 3)) / errors)).mean())

    for method, peer in (("ddrm", deepinv_ddrm), ("repaint-quick", diffusers_repaint)):
        inpainter = load_inpainter(method, weights=weights, draft_noise=0)
        inpainter.prepare(Runtime("cpu"))
        with inpainter.runtime.inference():  # a first call sets kernels up; the peers had theirs in `ddrm_gap`
            inpainter.prior(images, torch.tensor(0))
        ours = measure(inpainter, images.contiguous(memory_format=torch.channels_last), holes, range(FACES))
        theirs = measure(peer, prior, images, holes)
        figures = ", the peer ".join("{:.3f} s a face at {:.2f} dB".format(*x) for x in (ours, theirs))
        print(f"{method}: {figures}: {theirs[0] / ours[0]:.2f}x")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
