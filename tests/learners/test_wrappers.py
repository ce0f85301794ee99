"""Several classes, cross-application and a user's loss, also for a learner from outside."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, softmax
from scipy.stats import norm
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.tree import DecisionTreeRegressor

from junoopt.data.dataset import Identity, Sample, concatenate
from junoopt.errors import InputError
from junoopt.learners.base import Learner
from junoopt.learners.fitting import Fit, Job
from junoopt.learners.kinds.tree import GlastTree
from junoopt.learners.kinds.xgboost import XGBoost
from junoopt.learners.learning import fit
from junoopt.learners.screen import screen
from junoopt.runtime.forest import Forest
from junoopt.runtime.parts import PREDICTION, Part, predict_parts

CLASSES = ["prompt", "feed_down", "background"]
FOLD = "abs((event) % 3)"
CROSS = {"folds": 3, "by": "event"}
SEEN = []


class Cart(Learner):
    name = "cart"
    min_events: int = 30

    def fit(self, job):
        SEEN.append(job)
        table = np.column_stack([job.train.inputs[name] for name in job.features])
        model = DecisionTreeRegressor(max_leaf_nodes=200, min_samples_leaf=self.min_events)
        tree = model.fit(table, job.train.target, job.train.weight).tree_
        left, is_leaf = tree.children_left, tree.children_left < 0
        value = np.where(is_leaf, tree.value.ravel(), tree.threshold)
        forest = Forest([0], [0], [0], left, tree.feature * ~is_leaf, value, 0 * left)
        ranking = dict(zip(job.features, model.feature_importances_, strict=True))
        return Fit([Part(forest, job.inputs, {PREDICTION: ["score"]})], ranking)


def job_of(task, target, weight=1.0, group=None, features=None, **columns):
    size = len(target)
    rows = np.arange(size)
    group = rows if group is None else group
    shuffled = np.random.default_rng(0).permutation(size).astype(np.uint64)
    events = Sample(
        {name: np.float32(column) for name, column in columns.items()},
        np.float64(target),
        weight * np.ones(size),
        Identity(0 * rows, 0 * rows, rows, shuffled[group]),
    )
    is_held = group % 5 == 0
    return Job(task, features or list(columns), events.take(~is_held), events.take(is_held))


def predicted(model, **columns):
    return predict_parts(model.parts, {name: np.float32(it) for name, it in columns.items()}, 1)


@pytest.mark.parametrize(
    "settings", [{}, {"transform": "log"}, {"relative_to": "q"}, {"ranges": {"q": [0, 100]}}]
)
def test_a_learner_from_outside_gets_every_wrapper(settings):
    random = np.random.default_rng(0)
    energy = 10 ** random.uniform(0, 4, 10_000)
    q, noise = energy * random.lognormal(0, 0.05, 10_000), random.random(10_000)
    job = job_of("regression", 1e-9 * energy, 1e-6, q=q, noise=noise)
    model = fit(Cart(top_features=1, **settings), job)
    assert list(model.ranking) == ["q"]
    assert 1e9 * predicted(model, q=[2, 50, 5000]) == pytest.approx([2, 50, 5000], rel=0.05)


def three_classes(weights, size=15_000):
    random = np.random.default_rng(0)
    label = random.integers(3, size=size)
    x = random.normal(label - 1)
    job = job_of("classification", label, np.array(weights)[label], x=x, z=random.random(size))
    return replace(job, classes=CLASSES)


@pytest.mark.parametrize("weights", [(1, 1, 1), (1e-6, 1, 1e3)])
@pytest.mark.parametrize(
    "learner", [XGBoost(max_depth=2), GlastTree(min_events=500), Cart(min_events=300)]
)
def test_each_class_gets_its_probability_under_the_given_weights(learner, weights):
    model = fit(learner, three_classes(weights))
    assert list(model.parts[0].outputs) == [f"score_{name}" for name in CLASSES]
    x = np.linspace(-1, 1, 200)
    scores = predicted(model, x=x, z=np.full(200, 0.5))
    assert scores.sum(axis=1) == pytest.approx(1)
    right = softmax(np.log(weights) + norm.logpdf(x[:, None], [-1, 0, 1]), axis=1)
    assert np.median(np.abs(np.log(scores / right))) < 0.2


@pytest.mark.parametrize("has_negative_weights", [False, True])
def test_the_curve_of_several_classes_is_their_log_loss(has_negative_weights):
    job = three_classes((1, 5, 0.1), 3000)
    job.train.weight[::10] *= -1 if has_negative_weights else 1
    model = fit(XGBoost(max_depth=2), job)
    held = job.validation
    loss = log_loss(held.target, predicted(model, **held.inputs), sample_weight=held.weight)
    assert loss == pytest.approx(model.curve[model.details["trees"] // 3 - 1], rel=1e-5)
    assert loss < log_loss(
        held.target, [[1 / 6.1, 5 / 6.1, 0.1 / 6.1]] * 600, sample_weight=held.weight
    )


def test_a_class_with_no_events_is_named():
    with pytest.raises(InputError, match="no feed_down of positive"):
        fit(XGBoost(), three_classes((1, 0, 1), 300))


def test_the_screen_serves_several_classes():
    job = replace(three_classes((1e-6, 1, 1), 3000), features=[])
    assert screen(XGBoost(), job, ["z", "x"], 1) == ["x"]


def noise_job(task="classification", group=None):
    random = np.random.default_rng(0)
    columns = {FOLD: np.arange(3000) % 3.0, "x": 1 + random.random(3000), "z": random.random(3000)}
    columns[FOLD][:30] = np.nan
    target = random.integers(2, size=3000) if task == "classification" else 1 + random.random(3000)
    return job_of(task, target, group=group, features=["x", "z"], **columns)


@pytest.mark.parametrize(
    "learner",
    [XGBoost(max_depth=12, n_estimators=40, early_stopping_rounds=None), GlastTree(min_events=1)],
)
def test_cross_applied_noise_scores_at_chance_on_the_training_events(learner):
    job = noise_job()
    events = concatenate([job.train, job.validation])
    has_key = ~np.isnan(events.inputs[FOLD])
    crossed = type(learner)(**learner.model_dump() | {"cross_apply": CROSS})
    plain, scores = (predicted(fit(it, job), **events.inputs) for it in (learner, crossed))
    assert (np.isnan(scores) == ~has_key).all()
    assert roc_auc_score(events.target, plain) > 0.8
    assert roc_auc_score(events.target[has_key], scores[has_key]) == pytest.approx(0.5, abs=0.03)


def test_a_folds_model_depends_on_nothing_of_its_rows_or_of_their_groups():
    group = np.arange(3000) // 2
    job = noise_job("regression", group)
    learner = XGBoost(cross_apply=CROSS, relative_to="x", top_features=1, n_estimators=10)
    of_fold = np.isin(group, group[np.arange(3000) % 3 == 1][10:])

    def spoilt(sample):
        is_spoilt = of_fold[sample.identity.row]
        inputs = sample.inputs | {"z": np.where(is_spoilt, 7, sample.inputs["z"])}
        return replace(sample, inputs=inputs, target=np.where(is_spoilt, 50, sample.target))

    other = job.on_events(*map(spoilt, job.samples.values()))
    rows = {"x": np.linspace(1, 2, 50), "z": np.linspace(0, 1, 50)}
    before, after = (fit(learner, each) for each in (job, other))
    for fold in range(3):
        first, second = (predicted(it, **rows, **{FOLD: [fold] * 50}) for it in (before, after))
        assert (first == second).all() == (fold == 1)


def test_every_other_row_is_used():
    SEEN.clear()
    fit(Cart(cross_apply=CROSS), noise_job())
    used = [np.r_[job.train.identity.row, job.validation.identity.row] for job in SEEN]
    for fold, rows in enumerate(used):
        assert sorted(rows) == [row for row in range(3000) if row < 30 or row % 3 != fold]


@pytest.mark.parametrize(
    ("fold", "group", "words"),
    [
        (np.full(300, np.nan), None, "missing in every event"),
        (np.arange(300) / 7 % 3, None, "whole numbers"),
        (np.zeros(300), None, "every event into fold 0"),
        (np.arange(300) % 3, np.arange(300) // 3, "the same for all rows of a group"),
    ],
)
def test_a_key_that_makes_no_folds_is_refused(fold, group, words):
    x = np.arange(300.0)
    job = job_of("regression", x, group=group, features=["x"], x=x, **{FOLD: fold})
    with pytest.raises(InputError, match=words):
        fit(XGBoost(cross_apply=CROSS), job)


def spread_job(unit=1.0):
    random = np.random.default_rng(0)
    x = random.uniform(1, 3, 8000)
    return job_of("regression", unit * random.normal(10 * x, 1), x=x)


@pytest.mark.parametrize("settings", [{}, {"relative_to": "x"}, {"transform": "log"}])
@pytest.mark.parametrize("unit", [1e-6, 1e3])
def test_a_users_loss_is_minimised_in_the_targets_units(settings, unit):
    def expectile(target, prediction):
        assert 5 < target.min() / unit < 10
        side = np.where(prediction < target, 0.9, 0.1)
        return side * (prediction - target), side

    model = fit(XGBoost(max_depth=3, **settings), replace(spread_job(unit), loss=expectile))
    x = np.linspace(1.2, 2.8, 100)
    # The 90% expectile of a standard normal distribution.
    assert (predicted(model, x=x) / unit - 10 * x).mean() == pytest.approx(0.862, abs=0.1)
    assert model.details["trees"] < 200


def test_the_usual_losses_from_python_give_the_usual_models():
    def logistic(target, margin):
        return expit(margin) - target, expit(margin) * expit(-margin)

    def of_classes(target, margin):
        p = softmax(margin, axis=1)
        return p - np.eye(3)[target.astype(int)], 2 * p * (1 - p)

    several = three_classes((1, 2, 1e-3), 3000)
    two = several.on_events(*(it.take(it.target < 2) for it in several.samples.values()))
    for job, loss in (
        (spread_job(), lambda target, prediction: (prediction - target, 1)),
        (replace(two, classes=[]), logistic),
        (several, of_classes),
    ):
        usual, own = (fit(XGBoost(max_depth=2), replace(job, loss=it)) for it in (None, loss))
        assert min(own.curve) == pytest.approx(min(usual.curve), rel=0.02)
        if job is several:  # XGBoost's own Hessian for these differs between its releases
            continue
        assert own.details["trees"] == usual.details["trees"]
        inputs = job.validation.inputs
        assert predicted(own, **inputs) == pytest.approx(predicted(usual, **inputs), rel=1e-3)


@pytest.mark.parametrize(
    ("learner", "loss", "words"),
    [
        (XGBoost(), lambda y, p: p - y, "a gradient and a Hessian"),
        (XGBoost(), lambda y, p: None, "a gradient and a Hessian"),
        (XGBoost(), lambda y, p: (p * np.nan, 1), "not finite"),
        (XGBoost(), lambda y, p: (np.sign(p - y), 0), "Hessian should be positive"),
        (Cart(), lambda y, p: (p - y, 1), "cart.* cannot train with a loss"),
    ],
)
def test_a_loss_that_cannot_be_used_is_a_clear_error(learner, loss, words):
    with pytest.raises(InputError, match=words):
        fit(learner, replace(spread_job(), loss=loss))
