"""The search and the proof, against a brute force that shares no code with them."""

import itertools

import numpy as np
import pytest
from scipy.optimize import lsq_linear

import backscope as bs
from backscope.brokenline import proof
from backscope.brokenline.optimum import room_for
from backscope.brokenline.sample import Constraints, Sample, rows_of
from backscope.brokenline.search import packed, solved
from backscope.brokenline.witness import best_hinge


def ramps(x, kinks):
    """Columns whose coefficients are the slopes of the segments, up to a constant."""
    edges = [-np.inf, *kinks, np.inf]
    return np.column_stack([np.clip(x, a, b) for a, b in itertools.pairwise(edges)])


def error_at(x, y, w, kinks, min_points=0, through=None, flat_first=False, flat_last=False,
             monotone=None):  # fmt: skip
    """The least error with these very kinks."""
    edges = [-np.inf, *kinks, np.inf]
    if any(((x >= a) & (x <= b)).sum() < min_points for a, b in itertools.pairwise(edges)):
        return np.inf
    x0, y0 = through or (np.average(x, weights=w), np.average(y, weights=w))
    columns = ramps(x, kinks)
    columns -= ramps(np.array([x0]), kinks) if through else np.average(columns, 0, w)
    a = columns[:, flat_first : len(kinks) + 1 - flat_last] * np.sqrt(w)[:, None]
    b = (y - y0) * np.sqrt(w)
    if monotone and a.size:
        slopes = lsq_linear(a, b, (0, np.inf), method="bvls").x
    else:
        slopes = np.linalg.lstsq(a, b, rcond=1e-11)[0]
    return np.sum((a @ slopes - b) ** 2)


def candidates(x, y, w, kinks, through=None, flat_first=False, flat_last=False, **_):
    """Every choice of points and gaps. A gap has a hinge and a step, which place its kink."""
    places = np.unique([*x, *(through or ())[:1]])
    if through:
        x, y, w = np.append(x, through[0]), np.append(y, through[1]), np.append(w, 1e12)
    for count in range(kinks + 1):
        for cells in itertools.combinations(range(2 * len(places) - 1), count):
            found = places[[cell // 2 for cell in cells]].astype(float)
            gaps = [i for i, cell in enumerate(cells) if cell % 2]
            if gaps:
                free = slice(flat_first, count + 1 - flat_last)
                steps = [x > found[i] for i in gaps]
                a = np.column_stack([ramps(x, found)[:, free], np.ones(len(x)), *steps])
                solution = np.linalg.lstsq(a * np.sqrt(w)[:, None], y * np.sqrt(w))[0]
                slopes = np.zeros(count + 1)
                slopes[free] = solution[: -len(gaps) - 1]
                with np.errstate(all="ignore"):
                    found[gaps] -= solution[-len(gaps) :] / np.diff(slopes)[gaps]
            if (np.diff([places[0], *found, places[-1]]) >= 0).all():
                yield found


def brute_force(x, y, w, kinks, **rules):
    return min(error_at(x, y, w, k, **rules) for k in candidates(x, y, w, kinks, **rules))


def small_case(seed, most=10):
    random = np.random.default_rng(seed)
    n = random.integers(7, most + 1)
    x = [
        random.random(n),
        np.append(np.arange(6), random.integers(0, 6, n - 6)) / 5,
        random.integers(0, 3, n) / 2 + 0.003 * random.random(n),
    ][seed % 3]
    y = [0 * x, np.abs(x - 0.4) * 10, 5.0 * (x > 0.5), 4 * x][seed % 4]
    return x, y + random.standard_t(3, n), random.uniform(0.2, 3, n), random


def assert_optimal(line, x, y, w, best):
    assert line.lower_bound <= best * (1 + 1e-9) + 1e-18
    assert line.sse == pytest.approx(best, rel=1e-6, abs=1e-12)
    assert line.sse == pytest.approx(np.sum(w * (y - line.predict(x)) ** 2), abs=1e-12)


@pytest.mark.parametrize("seed", range(24))
def test_search_and_proof_match_brute_force(seed):
    x, y, w, random = small_case(seed)
    kinks = random.integers(1, 4)
    best = brute_force(x, y, w, kinks)
    for effort in 0, 1:
        line = bs.fit(x, y, kinks, sample_weight=w, effort=effort)
        assert_optimal(line, x, y, w, best)
    assert line.proved


def random_rules(random):
    rules = {
        "min_points": int(random.integers(2, 4)),
        "through": (random.uniform(-0.2, 1.2), random.normal()),
        "flat_first": True,
        "flat_last": True,
    }
    return {name: rule for name, rule in rules.items() if random.random() < 0.5}


@pytest.mark.parametrize("seed", range(30))
def test_constraints_match_brute_force(seed):
    x, y, w, random = small_case(seed)
    kinks, rules = random.integers(1, 3), random_rules(random)
    line = bs.fit(x, y, kinks, sample_weight=w, **rules)
    assert_optimal(line, x, y, w, brute_force(x, y, w, kinks, **rules))
    assert line.proved


@pytest.mark.parametrize("seed", range(12))
def test_monotone_lines_keep_every_rule_and_a_true_bound(seed):
    x, y, w, random = small_case(seed, 8)
    rules = random_rules(random) | {"monotone": "increasing"}
    line = bs.fit(x, y, 2, sample_weight=w, **rules)
    assert (line.slopes >= 0).all()
    assert line.lower_bound <= line.sse <= brute_force(x, y, w, 2, **rules) * (1 + 1e-6)
    assert line.slopes[0] == 0 or "flat_first" not in rules
    assert line.slopes[-1] == 0 or "flat_last" not in rules
    if "through" in rules:
        assert line.predict(rules["through"][0]) == pytest.approx(rules["through"][1])


@pytest.mark.parametrize("seed", range(12))
def test_the_proof_finds_the_optimum_from_a_poor_line(seed):
    x, y, w, _ = small_case(seed)
    sample = Sample(rows_of(x, y, w)[2], Constraints())
    problem, kinks = sample.problems[0], room_for(sample, 3)
    _, bound = proof.prove(problem, kinks, solved(problem, packed(problem, kinks))[0], 1)
    assert sample.sse(bound) == pytest.approx(brute_force(x, y, w, kinks), rel=1e-6, abs=1e-12)


@pytest.mark.parametrize("effort", [1e-9, 1e-5, 1e-3])
def test_a_proof_cut_short_still_gives_a_true_bound(effort):
    random = np.random.default_rng(1)
    x = random.random(300)
    y = np.sin(9 * x) + random.normal(0, 0.5, 300)
    full, short = bs.fit(x, y, 4, effort=10), bs.fit(x, y, 4, effort=effort)
    assert full.proved
    assert not short.proved
    assert 0.5 * full.sse < short.lower_bound < full.sse <= short.sse


def hinge_brute_force(x, y, neurons, output_bias):
    if output_bias:
        return brute_force(x, y, np.ones(len(x)), neurons, flat_first=True)
    places, errors = np.unique(x), []
    for cells in itertools.combinations_with_replacement(range(-2, 2 * len(places) - 1), neurons):
        origins = np.array([places[c // 2] if c >= 0 else places[0] - (c == -1) for c in cells])
        gaps = [i for i, cell in enumerate(cells) if cell % 2]
        a = np.column_stack([np.maximum(x[:, None] - origins, 0), *(x > origins[i] for i in gaps)])
        solution = np.linalg.lstsq(a, y)[0]
        origins[gaps] -= solution[neurons:] / (solution[gaps] + 1e-30)
        a = np.maximum(x[:, None] - np.maximum(origins, -1e5), 0)
        errors.append(np.sum((a @ np.linalg.lstsq(a, y, rcond=1e-11)[0] - y) ** 2))
    return min(errors)


@pytest.mark.parametrize("seed", range(18))
@pytest.mark.parametrize("output_bias", [True, False])
def test_best_hinge_is_the_best_of_its_family(seed, output_bias):
    x, y, _, random = small_case(seed, 8)
    y, neurons = y + random.normal(0, 5), int(random.integers(1, 4))
    best = best_hinge(x, y, neurons, output_bias)
    drawn = np.maximum(x[:, None] - best.origins, 0) @ best.weights + best.output_bias
    assert len(best.origins) == neurons
    assert output_bias or best.output_bias == 0
    assert np.sum((drawn - y) ** 2) == pytest.approx(best.sse, rel=1e-6, abs=1e-12)
    assert best.sse <= hinge_brute_force(x, y, neurons, output_bias) * (1 + 1e-6) + 1e-12
