"""Each search on a known score, with results in any order and resumes at any point."""

import random
from pathlib import Path

import pytest

from junoopt.records import MetricFacts, TrialRecord
from junoopt.search.base import Screening
from junoopt.search.greedy import GreedySearch, epsilon_for
from junoopt.search.grid import GridSearch
from junoopt.search.sampled import SampledSearch
from junoopt.spec.plan import Plan

GAINS = {"n": 0.5, "a": 0.3, "b": 0.1, "c": 0.05, "d": 0.001, "e": 0.0005, "f": 0, "g": 0}
RMSE = MetricFacts("rmse", "RMSE", "", is_minimised=True, ideal=0.0)
SPACE = {
    "model.gamma": {"low": 0, "high": 10},
    "model.max_depth": {"low": 1, "high": 9},
    "model.ranges": [None, {"nHits": [0, 5000]}],
}


def loss(proposal):
    if proposal.params:
        return (proposal.params["model.gamma"] - 3) ** 2
    return 1 - sum(GAINS[name] for name in proposal.features or GAINS)


def drive(make, workers=1, seed=0, kill_chance=0.0):
    chance, ended, running = random.Random(seed), [], []
    searcher = make([])
    while True:
        while len(running) < workers and searcher.unasked and (work := searcher.ask()):
            running.append(work)
        if not running:
            return searcher, ended
        work = running.pop(chance.randrange(len(running)))
        if isinstance(work, Screening):
            best = sorted(work.candidates, key=GAINS.get, reverse=True)[: work.keep]
            searcher.tell_screened(work.selected, best)
        else:
            trial = TrialRecord(len(ended), work.key, work.name, {}, work.params, work.features)
            trial.state, trial.validation = "complete", {"rmse": loss(work)}
            trial.lowest_loss, trial.notes = loss(work), [work.pruning_threshold]
            searcher.tell(trial)
            ended.append(trial)
        if chance.random() < kill_chance:
            searcher, running = make(list(ended)), []


def plan(**search):
    return Plan({"search": search}, Path("study.yaml"))


def greedy(epsilon=0.002, screen=True, first=None):
    return lambda ended: GreedySearch(list(GAINS), first, RMSE, epsilon, screen, ended)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("method", ["grid", "random", "greedy", "exhaustive"])
def test_workers_and_resumes_change_nothing(method, seed):
    make = {
        "grid": lambda ended: GridSearch(plan(space={"model.gamma": list(range(12))}), ended),
        "random": lambda ended: SampledSearch(plan(method="random", trials=20, space=SPACE), ended),
        "greedy": greedy(),
        "exhaustive": greedy(screen=False),
    }[method]

    def done(*disturbance):
        return sorted((t.key, str(t.params), t.notes) for t in drive(make, *disturbance)[1])

    assert done(3, seed, 0.3) == done()


def test_tpe_homes_in_and_never_repeats_itself_on_resume():
    study = plan(method="tpe", trials=40, space=SPACE)
    _, ended = drive(lambda ended: SampledSearch(study, ended), 2, 0, 0.3)
    gammas = [trial.params["model.gamma"] for trial in ended]
    assert len(set(gammas)) == 40
    assert sum(abs(gamma - 3) < 1.5 for gamma in gammas[20:]) > 10  # by chance, 6


def test_a_time_budget_counts_earlier_runs():
    study = plan(method="random", minutes=1, space=SPACE)
    _, (trial,) = drive(lambda e: SampledSearch(plan(method="random", trials=1, space=SPACE), e))
    trial.search_seconds = 59
    assert SampledSearch(study, [trial]).ask() is not None
    trial.search_seconds = 60
    assert SampledSearch(study, [trial]).ask() is None


@pytest.mark.parametrize(
    ("options", "selected", "trials"),
    [
        ({}, "nabc", 1 + 4 * 4),
        ({"screen": False}, "nabc", 1 + 8 + 7 + 6 + 5),
        ({"epsilon": 0.06}, "nab", 1 + 3 * 4),
        ({"first": "c"}, "cnab", 1 + 1 + 3 * 4),
        ({"epsilon": -1}, "nabcdefg", 1 + 5 * 4 + 3 + 2 + 1),
    ],
)
def test_greedy_adds_the_best_until_within_epsilon(options, selected, trials):
    searcher, ended = drive(greedy(**options))
    assert ("".join(searcher.selected), len(ended)) == (selected, trials)


def test_greedy_selects_nothing_without_its_all_feature_trial():
    _, ended = drive(greedy())
    ended[0].state = "failed"
    searcher = greedy()(ended)
    assert (searcher.steps, searcher.unasked) == ([], 0)


def test_a_setting_that_shifts_the_curve_stops_pruning_for_other_objectives():
    def last_bar(objective):
        space = SPACE | {"model.objective": ["reg:squarederror", "reg:absoluteerror"]}
        given = {"objective": objective, "search": {"method": "tpe", "space": space}}
        searcher = SampledSearch(Plan(given, Path("study.yaml")), [])
        work = searcher.ask()
        trial = TrialRecord(0, work.key, "", {}, work.params, state="complete", lowest_loss=2.0)
        trial.validation = {objective: 1.0}
        searcher.tell(trial)
        return searcher.ask().pruning_threshold

    assert (last_bar("rmse"), last_bar("mae")) == (pytest.approx(2.002), None)


@pytest.mark.parametrize("method", ["random", "tpe"])
@pytest.mark.parametrize(("trials", "expected"), [(20, 20), (40, 24)])
def test_a_finite_space_gives_distinct_points_until_it_is_exhausted(method, trials, expected):
    space = {
        "model.gamma": {"low": 0.1, "high": 0.4, "step": 0.1},
        "model.max_depth": {"low": 1, "high": 3},
        "model.subsample": [0.5, 1],
    }
    study = plan(method=method, trials=trials, space=space)
    _, ended = drive(lambda ended: SampledSearch(study, ended), 3, 0, 0.2)
    assert len({str(trial.params) for trial in ended}) == len(ended) == expected
    assert study.trials_for_each_condition == expected
    assert {trial.params["model.gamma"] for trial in ended} == {0.1, 0.2, 0.3, 0.4}


@pytest.mark.parametrize("seed", range(3))
def test_random_redraws_alike_with_any_workers_and_resumes(seed):
    study = plan(method="random", trials=12, space={"model.gamma": list(range(14))})

    def done(*disturbance):
        _, ended = drive(lambda ended: SampledSearch(study, ended), *disturbance)
        return {trial.key: trial.params for trial in ended}

    assert done(4, seed, 0.3) == done()


def test_a_pruned_trial_competes_if_its_model_has_the_better_objective():
    given = {"objective": "mae", "search": {"method": "tpe", "space": SPACE}}
    searcher, states = SampledSearch(Plan(given, Path("study.yaml")), []), []
    for state, score in [("complete", 2.0), ("pruned", 2.5), ("pruned", 1.5), ("pruned", 1.8)]:
        trial = searcher.ask().as_trial(0, {}, "study")
        trial.state, trial.validation, trial.lowest_loss = state, {"mae": score}, 1.0
        searcher.tell(trial)
        states.append(trial.state)
    assert states == ["complete", "pruned", "complete", "pruned"]


def test_a_failed_screen_refits_every_candidate():
    searcher = greedy()([])
    _, screening = searcher.ask(), searcher.ask()
    searcher.tell_screened(screening.selected, None)
    assert [work.features for work in iter(searcher.ask, None)] == [[name] for name in GAINS]


@pytest.mark.parametrize(
    ("objective", "score", "expected"),
    [
        (RMSE, 0.08, 0.0002),
        (RMSE, 8e-6, 2e-8),
        (MetricFacts("auc", "AUC", "", is_minimised=False, ideal=1.0), 0.92, 0.0002),
        (MetricFacts("auc", "AUC", "", is_minimised=False, ideal=1.0), 1.0, 0.000025),
        (MetricFacts("significance", "", "", is_minimised=False), 40.0, 0.1),
    ],
)
def test_the_default_epsilon_follows_the_objectives_scale(objective, score, expected):
    trial = TrialRecord(0, "all", "", {}, {}, validation={objective.name: score})
    assert epsilon_for(None, objective, trial) == pytest.approx(expected)
    assert epsilon_for(0.5, objective, trial) == 0.5
