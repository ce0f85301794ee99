import made_up
import numpy as np
import pytest
from scipy.stats import ks_2samp
from sklearn.metrics import confusion_matrix, log_loss, roc_auc_score, roc_curve

from junoopt.plugins import METRICS, TASKS

YIELDS = {"signal": 50, "background": 1000}
THREE = ["prompt", "feed_down", "background"]


def events(seed, size=3000, digits=12):
    random = np.random.default_rng(seed)
    target = (random.random(size) < 0.4).astype(float)
    score = 1 / (1 + np.exp(-random.normal(1.5 * target - 0.7)))
    return target, score.round(digits).clip(0.01, 0.99), random.uniform(0.1, 3, size)


def three_classes(seed, size=3000):
    random = np.random.default_rng(seed)
    target = random.integers(3, size=size)
    odds = np.exp(random.normal(np.eye(3)[target] * [2, 1, 1.5]))
    return target, odds / odds.sum(axis=1, keepdims=True), random.uniform(0.1, 3, size)


def assessed(yields=None, classes=("background", "signal"), **roles):
    roles = {role: made_up.events(*given) for role, given in roles.items()}
    return made_up.assessed(**roles, classes=classes, yields=yields)


@pytest.mark.parametrize("digits", [1, 12])
def test_scores_are_scikit_learns(digits):
    target, score, weight = test = events(0, digits=digits)
    found = assessed(validation=events(1), test=test).test
    assert found["auc"] == pytest.approx(roc_auc_score(target, score, sample_weight=weight))
    assert found["logloss"] == pytest.approx(log_loss(target, score, sample_weight=weight))
    background, signal, _ = roc_curve(target, score, sample_weight=weight)
    for level in (0.01, 0.1, 0.3):
        assert found[f"efficiency_{level}"] == pytest.approx(np.interp(level, background, signal))


def test_auc_keeps_the_sign_of_weights():
    target, score, weight = events(0, size=300, digits=1)
    weight[::4] *= -1
    signal, background = target == 1, target == 0
    wins = (np.sign(score[signal, None] - score[background]) + 1) / 2
    expected = weight[signal] @ wins @ weight[background]
    expected /= weight[signal].sum() * weight[background].sum()
    assert assessed(test=(target, score, weight)).test["auc"] == pytest.approx(expected)


@pytest.mark.parametrize("objective", [metric.name for metric in TASKS["binary"].metrics()])
def test_scorer_agrees_with_assess_at_any_scale_of_weights(objective):
    target, score, weight = events(0)
    score[::10], weight[::7] = np.nan, -0.5
    result = assessed(YIELDS, validation=(target, score, weight), test=events(1))
    scored = result.events["validation"]
    found = METRICS[objective].scorer(scored)(scored.weight * 1e-9)
    assert found == pytest.approx(result.validation[objective])
    assert "300 of 3,000 validation events have no prediction" in result.notes[0]


def test_the_cut_is_chosen_on_validation_events_and_applied_to_test_events():
    def significance(target, score, weight, cut):
        signal = 50 * np.average(score >= cut, weights=weight * target)
        return signal / np.sqrt(
            signal + 1000 * np.average(score >= cut, weights=weight * ~(target > 0))
        )

    validation, test = events(0, 20_000, digits=1), events(1, 20_000)
    result = assessed(YIELDS, validation=validation, test=test)
    best = max(significance(*validation, cut) for cut in np.unique(validation[1]))
    cut = result.validation["cut"]
    assert result.validation["significance"] == pytest.approx(best)
    assert significance(*validation, cut) == pytest.approx(best)
    assert result.test["cut"] == cut
    assert result.test["significance"] == pytest.approx(significance(*test, cut))


def test_a_lucky_gap_in_the_background_is_not_the_best_cut():
    # Above 0.9 lie 5% of the signal and, by luck, no background: S/sqrt(S) would be 7.
    target = [1] * 50 + [1] * 950 + [0] * 100 + [0] * 900
    score = [0.95] * 50 + [0.6] * 1050 + [0.1] * 900
    sample = target, score, np.ones(2000)
    result = assessed({"signal": 1000, "background": 1e6}, validation=sample, test=sample)
    assert result.test["cut"] == pytest.approx(0.35)
    assert result.test["significance"] == pytest.approx(1000 / np.sqrt(1000 + 1e5))


def test_perfect_separation_assumes_ten_background_events_and_says_so():
    sample = [1] * 500 + [0] * 500, [1] * 500 + [0] * 500, np.ones(1000)
    result = assessed(YIELDS, validation=sample, test=sample)
    assert result.test["significance"] == pytest.approx(50 / np.sqrt(50 + 1000 * 10 / 500))
    assert "Fewer than 10 test background events" in result.notes[0]
    assert (result.test["auc"], result.test["efficiency_0.01"]) == (1, 1)


def test_overtraining_probabilities_are_scipys():
    (a, train, _), (b, test, _) = events(0, 20_000, digits=2), events(1, 20_000, digits=2)
    train = np.where(a == 1, train**0.9, train)
    ones = np.ones(20_000)
    found = assessed(train=(a, train, ones), validation=events(2), test=(b, test, ones * 1e-5)).test
    expected = ks_2samp(train[a == 0], test[b == 0], method="asymp").pvalue
    assert found["ks_background"] == pytest.approx(expected, abs=0.01)
    assert found["ks_signal"] < 1e-6


@pytest.mark.parametrize("kind", ["uneven", "steep in the score", "repeated"])
def test_weights_and_groups_do_not_look_like_overtraining(kind):
    def sample(seed):
        target, score, weight = events(seed, 1000)
        if kind == "repeated":
            rows = np.arange(1000) // 4
            return target[rows], score[rows], None, rows
        return target, score, weight**4 if kind == "uneven" else (1 - score) / score

    pairs = [assessed(train=sample(seed), test=sample(seed + 100)) for seed in range(60)]
    found = np.array([pair.test["ks_signal"] for pair in pairs])
    assert found.mean() > 0.4 and found.min() > 1e-3
    # Where heavy events gather at one end, the test errs on the side of caution.
    assert found.mean() < (0.75 if kind == "steep in the score" else 0.65)


def test_curves_hold_real_cuts_and_unit_histograms():
    target, score, weight = test = events(0, 20_000)
    curves = assessed(train=events(2), validation=events(1), test=test).curves
    roc = curves["roc"]
    assert 100 < len(roc["cut"]) < 260
    assert roc["signal_efficiency"][-1] == roc["background_efficiency"][-1] == 1
    for point in range(0, len(roc["cut"]), 20):
        kept = weight * (score >= roc["cut"][point])
        signal, background = kept @ target, kept @ (1 - target)
        assert roc["signal_efficiency"][point] == pytest.approx(signal / (weight @ target))
        assert roc["background_efficiency"][point] == pytest.approx(
            background / (weight @ (1 - target))
        )
        assert roc["contamination"][point] == pytest.approx(background / kept.sum())
    widths = np.diff(curves["scores"]["edges"])
    assert curves["scores"]["train"]["signal"]["density"] @ widths == pytest.approx(1)


def test_a_baseline_of_any_range_has_no_log_loss():
    target, score, weight = events(0)
    stretched = target, 40 * score - 7, weight
    found = assessed(validation=stretched, test=stretched).test
    assert found["auc"] == pytest.approx(roc_auc_score(target, score, sample_weight=weight))
    assert found["logloss"] is found["ks_signal"] is None


@pytest.mark.parametrize("score", [0.5, 1e20])
def test_a_constant_score_is_a_coin(score):
    sample = [0, 1, 0, 1], [score] * 4, [1, 2, 3, 4]
    found = assessed(YIELDS, train=sample, validation=sample, test=sample).test
    assert (found["auc"], found["efficiency_0.1"], found["ks_signal"]) == (0.5, 0.1, 1)


@pytest.mark.parametrize("sample", [([1, 1], [0.2, 0.4], [1, 1]), ([0, 1], [np.nan] * 2, [1, 1])])
def test_what_cannot_be_measured_is_none(sample):
    result = assessed(YIELDS, train=sample, validation=sample, test=sample)
    assert result.test["auc"] is result.test["cut"] is result.test["ks_background"] is None
    assert "no ROC curve" in " ".join(result.notes)


def test_the_contamination_is_under_the_yields():
    test = events(0, 20_000)
    roc = assessed(YIELDS, test=test).curves["roc"]
    signal, background = (
        YIELDS[name] * np.array(roc[f"{name}_efficiency"]) for name in ("signal", "background")
    )
    assert roc["contamination"] == pytest.approx(background / (signal + background))


def test_no_rank_score_depends_on_a_class_weight_or_on_the_scale_of_the_score():
    def found(ratio, scale):
        roles = {}
        for seed, role in enumerate(("train", "validation", "test")):
            target, score, weight = events(seed)
            roles[role] = target, score * scale, weight * np.where(target, ratio, 1)
        return assessed(YIELDS, **roles)

    plain, rare = found(1, 1), found(1e-12, 1e-12)
    for name in plain.test.keys() - {"logloss", "cut"}:
        assert rare.test[name] == pytest.approx(plain.test[name]), name
    densities = [each.curves["scores"]["test"]["signal"]["density"] for each in (plain, rare)]
    assert np.multiply(densities[1], 1e-12) == pytest.approx(densities[0], rel=1e-4)


@pytest.mark.parametrize("ratio", [1e-5, 1e5])
def test_scores_under_a_lopsided_prior_spread_over_their_histogram(ratio):
    random = np.random.default_rng(0)
    target = np.arange(4000) % 2
    score = 1 / (1 + np.exp(2 - 2 * random.normal(2 * target)) / ratio)
    shown = assessed(train=(target, score), test=(target, score)).curves["scores"]
    assert shown["log"] and shown["complement"] == (ratio > 1)
    shares = shown["test"]["signal"]["density"] * np.diff(np.log10(shown["edges"]))
    assert shares.sum() == pytest.approx(1, rel=1e-5) and shares.max() < 0.15
    values = np.abs((ratio > 1) - score[target == 1])
    assert shares == pytest.approx(np.histogram(values, shown["edges"])[0] / 2000, abs=1e-3)


@pytest.mark.parametrize(("ratio", "is_log"), [(1, False), (1e-4, True)])
def test_a_light_signal_that_stands_well_apart_is_spread_out_too(ratio, is_log):
    target = np.arange(4000) % 4 > 0
    apart = np.random.default_rng(0).normal(4 * target)
    score = 1 / (1 + np.exp(8 - 4 * apart) / ratio)
    if not is_log:
        target, score = np.r_[target, ~target], np.r_[score, 1 - score]
    assert assessed(train=(target, score), test=(target, score)).curves["scores"]["log"] == is_log


def test_several_classes_have_scikit_learns_scores():
    target, score, weight = test = three_classes(0)
    result = assessed(classes=THREE, train=three_classes(1), test=test)
    found = result.test
    expected = roc_auc_score(target, score, sample_weight=weight, multi_class="ovr", average=None)
    assert [found[f"auc_{name}"] for name in THREE] == pytest.approx(expected)
    assert found["auc"] == pytest.approx(expected.mean())
    assert found["logloss"] == pytest.approx(log_loss(target, score, sample_weight=weight))
    background, signal, _ = roc_curve(target == 0, score[:, 0], sample_weight=weight)
    assert found["efficiency_0.1"] == pytest.approx(np.interp(0.1, background, signal))
    chosen = (score / np.bincount(target, weight)).argmax(axis=1)
    shares = confusion_matrix(target, chosen, sample_weight=weight, normalize="true")
    assert result.confusion["shares"] == pytest.approx(shares)
    assert list(result.curves["roc_by_class"]) == list(result.curves["scores_by_class"]) == THREE


def test_the_confusion_matrix_does_not_depend_on_a_class_weight():
    target, score, weight = three_classes(0)
    factors = np.array([1e-4, 1, 30])
    plain = assessed(classes=THREE, test=(target, score, weight))
    odds = score * factors
    rescaled = target, odds / odds.sum(axis=1, keepdims=True), weight * factors[target]
    found = assessed(classes=THREE, test=rescaled).confusion["shares"]
    assert found == pytest.approx(np.array(plain.confusion["shares"]))


def test_overtraining_is_found_in_the_class_that_has_it():
    target, score, weight = three_classes(1)
    score[target == 1, 1] **= 0.7
    result = assessed(classes=THREE, train=(target, score, weight), test=three_classes(0))
    assert result.overtrained == ["feed_down"]


def test_a_baseline_for_several_classes_is_a_score_for_the_signal():
    target, score, weight = three_classes(0)
    found = assessed(classes=THREE, test=(target, score[:, 0], weight)).test
    expected = roc_auc_score(target == 0, score[:, 0], sample_weight=weight)
    assert found["auc_prompt"] == pytest.approx(expected)
    assert found["auc"] is found["logloss"] is None
