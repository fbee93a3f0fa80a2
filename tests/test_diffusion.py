"""Samplers against a Gaussian prior, whose denoiser and posterior are known in closed form."""

import itertools

import diffusers
import pytest
import torch

from unmask.inpainters.diffusion.conditional import conditional
from unmask.inpainters.diffusion.copaint import copaint
from unmask.inpainters.diffusion.ddnm import ddnm
from unmask.inpainters.diffusion.ddrm import ddrm
from unmask.inpainters.diffusion.problem import Problem, Schedule
from unmask.inpainters.diffusion.repaint import repaint
from unmask.networks.prior import Prediction

ALPHAS = diffusers.DDPMScheduler().alphas_cumprod
# Two pixels, of which the first is seen.
SPREAD, CORRELATION, SEEN = 0.25, 0.8, 0.4
COVARIANCE = SPREAD**2 * torch.tensor([[1, CORRELATION], [CORRELATION, 1]])
MEAN, DEVIATION = CORRELATION * SEEN, SPREAD * (1 - CORRELATION**2) ** 0.5
OBSERVED, KNOWN = torch.tensor([SEEN, 0]).expand(4000, 1, 1, 2), torch.tensor([True, False]).view(1, 1, 1, 2)


def exact(x, alpha, mean=0, covariance=COVARIANCE):
    gain = alpha**0.5 * torch.linalg.solve(alpha * covariance + (1 - alpha) * torch.eye(2), covariance)
    clean = mean + (x - alpha**0.5 * mean) @ gain
    return Prediction(clean, (x - alpha**0.5 * clean) / (1 - alpha) ** 0.5)


def draw(sampler, *walk, known=KNOWN, prior=(), noise=None, **options):
    torch.manual_seed(0)
    schedule, fresh = Schedule(ALPHAS, *walk), options.pop("fresh", lambda: torch.randn(OBSERVED.shape))
    problem = Problem(
        OBSERVED, known, lambda x, level: exact(x, schedule.alphas_cumprod[level], *prior), schedule, fresh
    )
    return sampler(problem, **options, **({} if noise is None else {"noise": noise}))[..., 1].flatten()


def moments(draws):
    return draws.mean().item(), draws.std().item()


@pytest.mark.parametrize(("steps", "jump", "repeats"), [(250, 10, 10), (50, 5, 4), (23, 7, 3), (5, 9, 1)])
def test_the_walk_is_unbroken_and_has_the_papers_number_of_calls(steps, jump, repeats):
    schedule = Schedule(ALPHAS, steps, jump, repeats)
    starts, ends = zip(*schedule.moves, strict=True)
    assert (starts[0], starts[1:], ends[-1]) == (steps - 1, ends[:-1], -1)
    assert schedule.calls == steps + (repeats - 1) * jump * -(-(steps - jump) // jump)


@pytest.mark.parametrize(("sampler", "options"), [(repaint, {}), (ddnm, {"eta": 0}), (ddrm, {"eta": 0}), (copaint, {})])
def test_with_nothing_known_each_draws_from_the_prior(sampler, options):
    draws = draw(sampler, 500, known=torch.zeros_like(KNOWN), **options)
    assert moments(draws) == pytest.approx((0, SPREAD), abs=0.012)


def test_repaint_has_the_posteriors_spread_and_jumps_bring_its_mean_most_of_the_way():
    """It conditions on a noised observation, so its mean stays short of the posterior's."""
    plain, jumping = (moments(draw(repaint, 250, 10, repeats)) for repeats in (1, 10))
    assert 0 < plain[0] < 0.8 * MEAN < jumping[0] < MEAN and jumping[1] == pytest.approx(DEVIATION, rel=0.15)


def linear_moments(steps, keeps_known_noise, eta=0.85):
    """Each step of DDNM or DDRM is affine on this prior, so the mean and covariance follow exactly."""
    alphas = [*ALPHAS[:: 1000 // steps].flip(0).tolist(), 1]
    eye, hole = torch.eye(2), torch.diag(torch.tensor([0.0, 1]))
    mean, covariance, reused = torch.zeros(2), eye, (1 - eta**2) ** 0.5 * (eye if keeps_known_noise else hole)
    for now, then in itertools.pairwise(alphas):
        clean, noise, _ = exact(eye, now)
        step = then**0.5 * clean @ hole + (1 - then) ** 0.5 * noise @ reused
        mean = mean @ step + then**0.5 * torch.tensor([SEEN, 0])
        covariance = step.T @ covariance @ step + (1 - then) * (eye - reused**2)
    return mean[1].item(), covariance[1, 1].item() ** 0.5


@pytest.mark.parametrize("sampler", [ddnm, ddrm])
def test_ddnm_and_ddrm_have_the_bias_that_theory_gives_and_it_falls_with_more_steps(sampler):
    few, many = (linear_moments(steps, sampler is ddnm) for steps in (20, 100))
    assert moments(draw(sampler, 20)) == pytest.approx(few, abs=0.008)
    assert moments(draw(sampler, 100)) == pytest.approx(many, abs=0.008)
    assert 0 < few[0] < many[0] < 1.1 * MEAN and few[1] < DEVIATION and many[1] < DEVIATION


@pytest.mark.parametrize("sampler", [ddnm, ddrm])
def test_a_noisy_observation_is_trusted_less(sampler):
    assert 0 < draw(sampler, 100, noise=0.2).mean() < draw(sampler, 100, noise=0.02).mean() - 0.03


def test_time_travel_brings_ddnm_nearer():
    assert draw(ddnm, 100).mean() < draw(ddnm, 100, 10, 4).mean() < 1.1 * MEAN


def copaint_moments(schedule):
    """On this prior the loss is quadratic, so each gradient step is affine, and the moments follow exactly.

    The rate stays under 1 / the curvature, so none is retried; the clipping lies four deviations out.
    """
    eye, seen, observed = torch.eye(2), torch.diag(torch.tensor([1.0, 0])), torch.tensor([SEEN, 0])
    mean, covariance = torch.zeros(2), eye
    for at, to in schedule.moves:
        now, then, done = schedule.alphas_cumprod[at], schedule.alphas_cumprod[to], schedule.top - at
        if to > at:
            mean, covariance = (then / now) ** 0.5 * mean, then / now * covariance + (1 - then / now) * eye
            continue
        clean, noise, _ = exact(eye, now)
        rate, anchor = 0.02 * 1.012**done * (now / ALPHAS[0]) ** 0.5, 1e-4 * 1.01**done
        linear, shift = eye, torch.zeros(2)
        for _ in range(2):
            linear = linear - 2 * rate * (linear @ clean @ seen @ clean.T + anchor * (linear - eye))
            shift = shift - 2 * rate * ((shift @ clean - observed) @ seen @ clean.T + anchor * shift)
        ddim = then**0.5 * clean + (1 - then) ** 0.5 * noise
        mean, covariance = (mean @ linear + shift) @ ddim, (linear @ ddim).T @ covariance @ (linear @ ddim)
    return mean[1].item(), covariance[1, 1].item() ** 0.5


@pytest.mark.parametrize("repeats", [1, 2])
def test_copaint_has_the_bias_that_theory_gives(repeats):
    """It overshoots: its gradients act while only the prior's main direction shows, where the pixels are equal."""
    mean, deviation = copaint_moments(Schedule(ALPHAS, 250, 10, repeats))
    standard_error = deviation / len(OBSERVED) ** 0.5
    assert moments(draw(copaint, 250, 10, repeats)) == pytest.approx((mean, deviation), abs=4 * standard_error)
    assert mean > MEAN


def test_the_conditional_sampler_draws_from_the_posterior_that_its_network_knows():
    posterior = torch.tensor([SEEN, MEAN]), torch.diag(torch.tensor([1e-8, DEVIATION**2]))
    assert moments(draw(conditional, 500, prior=posterior)) == pytest.approx((MEAN, DEVIATION), abs=0.01)


def test_in_eight_calls_it_keeps_the_spread_that_first_order_steps_lose():
    posterior = torch.tensor([SEEN, MEAN]), torch.diag(torch.tensor([1e-8, DEVIATION**2]))
    walk = (8, 1, 1, "fixed_small", (DEVIATION / 8, DEVIATION * 4))
    second, first = (moments(draw(conditional, *walk, prior=posterior, eta=eta)) for eta in (0, 1e-9))
    assert second == pytest.approx((MEAN, DEVIATION), rel=0.05) and first[1] < 0.9 * DEVIATION


@pytest.mark.filterwarnings("ignore:__array__ implementation")  # from within diffusers' scheduler
def test_its_steps_are_diffusers_dpm_solver():
    schedule, start = Schedule(ALPHAS, 8, sigmas=(0.05, 5)), torch.randn(5, 1, 1, 2)
    scheduler, x = diffusers.DPMSolverMultistepScheduler(), start
    scheduler.set_timesteps(timesteps=schedule.timesteps[::-1])
    for t in scheduler.timesteps:
        x = scheduler.step(exact(x, ALPHAS[t]).noise, t, x).prev_sample
    denoise = lambda x, level: exact(x, schedule.alphas_cumprod[level])  # noqa: E731
    ours = conditional(Problem(start, torch.tensor(False), denoise, schedule, lambda: start))
    torch.testing.assert_close(ours, x, atol=1e-4, rtol=0)


def test_log_spaced_levels_end_at_pure_noise_and_never_repeat():
    few = Schedule(ALPHAS, 5, sigmas=(0.5, 4))
    assert [few.sigma(level) for level in range(4)] == pytest.approx([0.5, 1, 2, 4], rel=0.01)
    for steps in (1, 2, 5, 600, 1000):
        timesteps = Schedule(ALPHAS, steps, sigmas=(0.5, 4)).timesteps
        assert timesteps == sorted(set(timesteps)) and (len(timesteps), timesteps[-1]) == (steps, 999)
        assert timesteps[0] >= 0


def diffusers_repaint(steps, jump, repeats):
    scheduler = diffusers.RePaintScheduler(eta=1.0)
    scheduler.set_timesteps(steps, jump, repeats)
    x, last = torch.randn(OBSERVED.shape), 1000
    for t in scheduler.timesteps:
        if t < last:
            x = scheduler.step(exact(x, ALPHAS[t]).noise, t, x, OBSERVED, KNOWN.float()).prev_sample
        else:
            x = scheduler.undo_step(x, last)
        last = t
    return x[..., 1].flatten()


def test_repaint_agrees_with_diffusers(monkeypatch):
    assert moments(draw(repaint, 250, 10, 3)) == pytest.approx(moments(diffusers_repaint(250, 10, 3)), abs=0.012)
    # With every draw the same and no jumps, the two take the very same path.
    fixed = 0.05 * torch.randn(OBSERVED.shape)
    monkeypatch.setattr(torch, "randn", lambda *_, **__: fixed)
    torch.testing.assert_close(draw(repaint, 50), diffusers_repaint(50, 1, 1), atol=2e-3, rtol=0)


@pytest.mark.parametrize("kind", ["fixed_small", "fixed_large", "learned_range"])
def test_an_ancestral_step_has_diffusers_variance(kind, monkeypatch):
    fixed, learnt = torch.randn(1, 3, 1, 2), torch.rand(1, 3, 1, 2) - 0.5
    monkeypatch.setattr(torch, "randn", lambda *_, **__: fixed)
    scheduler, schedule, x = (
        diffusers.DDPMScheduler(variance_type=kind),
        Schedule(ALPHAS, 10, variance_type=kind),
        fixed,
    )
    scheduler.set_timesteps(10)
    for t in scheduler.timesteps:
        noise = exact(x, ALPHAS[t]).noise
        x = scheduler.step(torch.cat([noise, learnt], 1) if "learned" in kind else noise, t, x).prev_sample
    denoise = lambda x, level: exact(x, schedule.alphas_cumprod[level])._replace(variance=learnt)  # noqa: E731
    ours = repaint(Problem(fixed, torch.tensor(False), denoise, schedule, lambda: fixed))
    torch.testing.assert_close(ours, x, atol=1e-4, rtol=0)
