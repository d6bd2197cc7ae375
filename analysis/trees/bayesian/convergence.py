"""Convergence diagnostics: effective sample sizes (ESS) and agreement between runs."""

from collections.abc import Sequence

import numpy as np

from analysis.core.arrays import FloatArray
from analysis.core.options import FrozenModel
from analysis.trees.consensus import HashKeys, InternalBranches
from analysis.trees.store import TreeCodes, iter_batches

TRACE_VARIABLES = ("log-likelihood", "tree length", "gamma shape")
MIN_ESS = 200
MAX_R_HAT = 1.02
MAX_MEAN_DEVIATION = 0.01
MAX_DEVIATION = 0.04

_MIN_GROUP_FREQUENCY = 0.1


class ParameterEstimate(FrozenModel):
    name: str
    mean: float
    # `low` and `high` bound the central 95% of the samples.
    low: float
    high: float
    ess: float
    r_hat: float

    @property
    def has_converged(self) -> bool:
        return self.ess >= MIN_ESS and self.r_hat <= MAX_R_HAT


class ConvergenceDiagnostics(FrozenModel):
    estimates: tuple[ParameterEstimate, ...]
    # Standard deviations between runs of the frequency of each group that reaches 10% in some run.
    mean_deviation: float
    greatest_deviation: float

    @property
    def has_converged(self) -> bool:
        return not self.list_failures()

    def list_failures(self) -> list[str]:
        failures = []
        if low_ess_labels := [
            f"{estimate.name} {estimate.ess:,.0f}" for estimate in self.estimates if estimate.ess < MIN_ESS
        ]:
            failures.append(f"fewer than {MIN_ESS} effective samples ({', '.join(low_ess_labels)})")
        if high_r_hat_names := [estimate.name for estimate in self.estimates if estimate.r_hat > MAX_R_HAT]:
            failures.append(f"the runs disagree on {', '.join(high_r_hat_names)}")
        if self.mean_deviation > MAX_MEAN_DEVIATION or self.greatest_deviation > MAX_DEVIATION:
            failures.append(
                f"the runs' percentages for groups deviate by {100 * self.mean_deviation:.1f} points on "
                f"average and {100 * self.greatest_deviation:.1f} at most"
            )
        return failures


def assess_convergence(traces: FloatArray, codes: Sequence[TreeCodes]) -> ConvergenceDiagnostics:
    """Assess `traces` [run, sample, variable] and each run's `codes`, both without the burn-in."""
    estimates = []
    for name, draws in zip(TRACE_VARIABLES, traces.transpose(2, 0, 1), strict=True):
        lower_bound, upper_bound = np.quantile(draws, [0.025, 0.975]).tolist()
        ess, r_hat = compute_ess_and_r_hat(draws)
        estimates.append(
            ParameterEstimate(
                name=name, mean=draws.mean(), low=lower_bound, high=upper_bound, ess=ess, r_hat=r_hat
            )
        )
    frequencies = compute_group_frequencies(codes)
    deviations = frequencies[:, frequencies.max(axis=0) >= _MIN_GROUP_FREQUENCY].std(axis=0, ddof=1)
    return ConvergenceDiagnostics(
        estimates=tuple(estimates),
        mean_deviation=deviations.sum() / max(len(deviations), 1),
        greatest_deviation=deviations.max(initial=0),
    )


def compute_ess_and_r_hat(draws: FloatArray) -> tuple[float, float]:
    """Return the ESS and split R-hat of `draws` [run, sample] (Gelman et al. 2013, chapter 11)."""
    half_length = draws.shape[1] // 2
    split_chains = np.vstack([draws[:, :half_length], draws[:, -half_length:]])
    spectrum = np.fft.rfft(split_chains - split_chains.mean(axis=1, keepdims=True), 2 * half_length)
    covariances = np.fft.irfft(np.abs(spectrum) ** 2)[:, :half_length].mean(axis=0) / half_length
    # A constant chain has zero variance; the lower bound avoids division by zero.
    within_variance = max(covariances[0] * half_length / max(half_length - 1, 1), 1e-30)
    pooled_variance = covariances[0] + split_chains.mean(axis=1).var(ddof=1)
    if not pooled_variance:
        return 1.0, 1.0
    correlations = np.r_[1, 1 - (within_variance - covariances[1:]) / pooled_variance]
    # Geyer's (1992) initial monotone sequence.
    pair_sums = np.minimum.accumulate(
        correlations[: half_length - half_length % 2].reshape(-1, 2).sum(axis=1)
    )
    return split_chains.size / max(float(2 * pair_sums[pair_sums > 0].sum() - 1), 1), float(
        np.sqrt(pooled_variance / within_variance)
    )


def compute_group_keys(codes: TreeCodes) -> HashKeys:
    """Return the split key of every fork of `codes` [tree, position], concatenated in tree order."""
    full_mask = np.ones((codes.shape[1] + 3) // 2, dtype=bool)
    return np.concatenate(
        [InternalBranches(batch).compute_keys(full_mask) for _, batch in iter_batches(codes)]
    )


def compute_group_frequencies(codes: Sequence[TreeCodes]) -> FloatArray:
    """Return [run, group]: the frequency of each split, given each run's `codes` [tree, position]."""
    groups, group_indices = np.unique(
        np.concatenate([compute_group_keys(run_codes) for run_codes in codes]), return_inverse=True
    )
    counts = [
        np.bincount(run_groups, minlength=len(groups)) for run_groups in group_indices.reshape(len(codes), -1)
    ]
    return np.array(counts) / len(codes[0])
