"""What differs between the controllers, in sentences."""

import math

import numpy as np

from doi_train.comparison.contest import Contest, Result
from doi_train.comparison.statistics import ratio_interval
from doi_train.evaluation.runs import GRAZE, arrived


def findings(contest: Contest, results: list[Result]) -> list[str]:
    """An oracle cannot run on a real plant, so it takes part only if it is alone."""
    rivals = [result for result in results if not result.entrant.is_oracle] or results
    arrivals = {r.entrant.name: arrived(contest.plant, r.runs).mean() for r in rivals}
    sentences = [_failures(rivals), *_costs(contest, rivals), f"At the goal: {ranked(arrivals)}."]
    passing = {r.entrant.name: (r.runs.violations > GRAZE).mean() for r in rivals}
    if shares := [f"{name} in {share:.1%}" for name, share in passing.items() if share]:
        sentences.append(f"Runs pass a constraint, which can lower their cost: {listed(shares)}.")
    for result in rivals:
        if (longest := result.step_seconds.max()) > contest.plant.dt:
            sentences.append(
                f"{result.entrant.name} took up to {1e3 * longest:.0f} ms for a step, which lasts"
                f" {1e3 * contest.plant.dt:g} ms. Here the plant waited; a real one would not."
            )
    return sentences


def listed(words: list[str]) -> str:
    """`a, b and c`."""
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def ranked(shares: dict[str, float]) -> str:
    """`a and b 100.0%; c 12.5%`."""
    levels = sorted(set(shares.values()), reverse=True)
    groups = [[name for name, share in shares.items() if share == level] for level in levels]
    return "; ".join(f"{listed(names)} {shares[names[0]]:.1%}" for names in groups)


def _failures(results: list[Result]) -> str:
    counts = [f"{r.entrant.name} in {r.runs.failed.sum()}" for r in results if r.runs.failed.any()]
    cases = len(results[0].runs.failed)
    if not counts:
        return f"No controller failed in any of the {cases} cases."
    return f"Controllers failed: {listed(counts)} of the {cases} cases."


def _costs(contest: Contest, results: list[Result]) -> list[str]:
    """The cheapest, then the others against it, case by case and above the floor."""
    finite = [result for result in results if np.isfinite(result.runs.costs).all()]
    if not finite:
        return []
    best, *others = sorted(finite, key=lambda result: result.runs.costs.mean())
    name, sentences, alike, dearer = best.entrant.name, [], [], []
    excess = contest.over_optimum(best.runs.costs).value
    if math.isfinite(excess):
        amount = f"{abs(excess):.1%} {'more' if excess >= 0 else 'less'} than the optimum"
        sentences.append(f"{name} costs least: {amount}." if others else f"{name} costs {amount}.")
    elif others:
        sentences.append(f"{name} costs least.")
    for other in others:
        ratio = ratio_interval(other.runs.costs - contest.floor, best.runs.costs - contest.floor)
        if ratio.low > 1:
            dearer.append(f"{other.entrant.name} by {ratio.value - 1:.1%}")
        else:
            alike.append(other.entrant.name)
    if alike:
        sentences.append(f"These cases cannot tell {listed(alike)} from {name} in cost.")
    if dearer:
        sentences.append(f"Dearer than {name}, in percent of its cost: {listed(dearer)}.")
    return sentences
