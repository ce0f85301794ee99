"""The ladders' choices and their keeping of time, on made-up trials and a made-up clock."""

import random
from collections import Counter
from math import log
from pathlib import Path

import pytest

from junoopt.search.budget import FINISHING_SECONDS, Circumstances
from junoopt.search.ladder import CountedLadder
from junoopt.search.timed_ladder import TimedLadder
from junoopt.spec.plan import Plan

EVENTS = 160_000
SPACE = {"model.gamma": {"low": 0, "high": 10}}


def plan(model=None, **search):
    return Plan({"model": model, "search": search}, Path("study.yaml"))


class Machine:
    """Its trials follow other laws than the forecasts do, and have noise."""

    def __init__(self, workers, seed, slowness=1.0):
        self.workers, self.chance, self.slowness = workers, random.Random(seed), slowness
        self.now, self.busy, self.ended = 0.0, 0.0, []

    def around(self):
        return Circumstances(
            EVENTS, EVENTS // 4, 0, lambda: self.workers, lambda: 1, lambda: self.now
        )

    def trial(self, work):
        trial, params = work.as_trial(len(self.ended), {}, ""), work.params
        rate, size = params.get("model.learning_rate", 0.15), params.get("model.num_leaves", 32)
        a_round = self.slowness * 0.004 * size**0.3 * trial.share**0.9 * self.chance.uniform(1, 1.3)
        rounds = 25 * trial.share**0.2 / rate
        trial.rounds = trial.kept_rounds = int(min(rounds, (work.terms.seconds or 1e9) / a_round))
        if trial.rounds < int(rounds) and not work.share:
            trial.params["model.n_estimators"] = trial.rounds
        trial.round_seconds = trial.fit_seconds = trial.rounds * a_round
        trial.seconds = 1.1 * trial.fit_seconds + 0.02
        loss = abs(log(size / 100)) + (params.get("model.gamma", 3) - 3) ** 2
        # Small trials look better, as luck may have it.
        trial.validation = {"rmse": loss + rate + (0 if work.share else 1)}
        trial.state = "small" if work.share else "complete"
        trial.events = {"train": int(trial.share * EVENTS)}
        return trial

    def run(self, make, kill_chance=0.0):
        searcher, running = make(self.ended), []
        while True:
            while len(running) < self.workers and searcher.unasked and (work := searcher.ask()):
                trial = self.trial(work)
                running.append((self.now + trial.seconds, trial))
            if not running:
                return self.ended
            running.sort(key=lambda item: item[0])
            self.now, trial = running.pop(0)
            searcher.tell(trial)
            self.ended.append(trial)
            self.busy += trial.seconds
            if self.chance.random() < kill_chance:
                searcher, running = make(list(self.ended)), []

    def timed(self, study, kill_chance=0.0):
        return self.run(lambda ended: TimedLadder(study, ended, {}, self.around()), kill_chance)

    @property
    def winner(self):
        full = [trial for trial in self.ended if trial.state == "complete"]
        return min(full, key=lambda trial: trial.validation["rmse"])


@pytest.mark.parametrize(
    ("minutes", "workers", "slowness", "kill_chance"),
    [(0.5, 1, 3, 0), (0.5, 1, 1, 0.1), (1, 1, 20, 0), (0.5, 3, 5, 0), (1, 2, 8, 0)],
)
def test_auto_keeps_to_its_time_and_its_workers_busy(minutes, workers, slowness, kill_chance):
    machine = Machine(workers, 0, slowness)
    trials = machine.timed(plan(method="auto", minutes=minutes), kill_chance)
    refit = 1.2 * machine.winner.seconds * machine.winner.params.get("model.refit", True)
    assert machine.now + refit + FINISHING_SECONDS == pytest.approx(60 * minutes, rel=0.1)
    assert machine.busy > 0.8 * workers * machine.now
    assert len({trial.key for trial in trials}) == len(trials)
    assert 40 < machine.winner.params["model.num_leaves"] < 200


def test_more_minutes_go_on_with_a_lower_rate_and_the_default_is_a_rival():
    machine = Machine(1, 0, 2)
    machine.timed(plan(method="auto", minutes=0.25))
    rate = machine.winner.params["model.learning_rate"]
    machine.timed(plan(method="auto", minutes=1))
    assert machine.winner.params["model.learning_rate"] < rate
    assert machine.now + 1.2 * machine.winner.seconds == pytest.approx(58, rel=0.1)
    full = [trial.params for trial in machine.ended if trial.state == "complete"]
    assert {"model.kind": "xgboost"} in full


def test_more_minutes_finish_a_trial_that_was_cut_short():
    machine, search = Machine(1, 0, 10), {"method": "tpe", "ladder": True, "space": SPACE}
    for minutes in (0.25, 2):
        machine.timed(plan(minutes=minutes, **search))
    cut, *later = (trial for trial in machine.ended if trial.state == "complete")
    assert cut.params.pop("model.n_estimators") < 100
    assert cut.params in [trial.params for trial in later]


def test_a_finite_space_ends_before_its_time():
    machine = Machine(2, 0)
    space = {"model.gamma": [1, 3, 6]}
    trials = machine.timed(plan(method="tpe", ladder=True, minutes=60, space=space))
    assert len(trials) == 9
    assert machine.winner.params == {"model.gamma": 3}


@pytest.mark.parametrize("seed", range(3))
def test_a_counted_ladder_promotes_the_best_alike_with_any_workers_and_resumes(seed):
    study = plan(method="random", ladder=True, trials=24, space=SPACE)

    def done(workers, kill_chance):
        machine = Machine(workers, seed)
        trials = machine.run(lambda ended: CountedLadder(study, ended, {}, EVENTS), kill_chance)
        return sorted((trial.share, trial.params["model.gamma"]) for trial in trials)

    trials = done(1, 0)
    assert done(3, 0.2) == trials
    assert Counter(share for share, _ in trials) == {1 / 16: 24, 1 / 4: 6, 1: 2}
    nearest = sorted((gamma for share, gamma in trials if share < 0.1), key=lambda it: abs(it - 3))
    assert {gamma for share, gamma in trials if share == 1} == set(nearest[:2])
