import numpy as np
import pytest
from made_up import assessed, events
from pydantic import ValidationError
from scipy.optimize import minimize_scalar
from scipy.stats import norm

TWO = ["background", "signal"]
THREE = ["prompt", "feed_down", "background"]
FORMULAS = {
    "significance": lambda s, b, e: s / np.sqrt(s + b),
    "punzi": lambda s, b, e: e / (5 / 2 + np.sqrt(b)),
    "asimov": lambda s, b, e: np.sqrt(2 * ((s + b) * np.log(1 + s / b) - s)),
    "ams": lambda s, b, e: np.sqrt(2 * ((s + b + 20) * np.log(1 + s / (b + 20)) - s)),
}


def normals(shifts, size=5000):
    """Each class's scores are the quantiles of a shifted normal, so efficiencies are known."""
    values = norm.ppf((np.arange(size) + 0.5) / size)
    return np.arange(len(shifts)).repeat(size), np.add.outer(shifts, values).ravel()


def three_classes():
    target, score = normals([2, 1, 0])
    return events(target, np.column_stack([score, 0 * score, -score]))


@pytest.mark.parametrize("name", FORMULAS)
def test_the_best_cut_between_two_normals_is_the_closed_forms(name):
    def merit(cut):
        return FORMULAS[name](100 * norm.sf(cut - 2), 3000 * norm.sf(cut), norm.sf(cut - 2))

    best = minimize_scalar(lambda cut: -merit(cut), bounds=(0, 4)).x
    yields = {"signal": 100, "background": 3000, "sigmas": 5, "regulariser": 20}
    result = assessed(events(*normals([0, 2], 20_000)), classes=TWO, objective=name, yields=yields)
    point, scan = result.working_point, result.curves["merit"]
    cut = point["cut"]
    assert cut == result.test["cut"] == pytest.approx(best, abs=0.06)
    assert point["value"] == result.test[name] == pytest.approx(merit(best), rel=0.003)
    assert point["signal"] == pytest.approx(100 * norm.sf(cut - 2), rel=0.003)
    assert point["background"] == pytest.approx(3000 * norm.sf(cut), abs=3000 / 20_000)
    assert point["signal_efficiency"] == pytest.approx(point["signal"] / 100)
    assert point["background_efficiency"] == pytest.approx(point["background"] / 3000)
    cuts, values = np.array(scan["cut"]), np.array(scan["values"][name])
    assert values[cuts < 2.5] == pytest.approx(merit(cuts[cuts < 2.5]), rel=0.01)
    assert values.max() == pytest.approx(point["value"], rel=1e-5)


def test_an_uncertain_background_gives_the_profile_likelihoods_significance():
    yields = {"signal": 100, "background": 3000, "background_uncertainty": 0.2}
    result = assessed(events(*normals([0, 2])), classes=TWO, objective="asimov", yields=yields)
    s, b = result.working_point["signal"], result.working_point["background"]
    control = 1 / 0.2**2  # the events in a region that measures the background

    def deviance(count, mean):
        return 2 * (count * np.log(count / mean) + mean - count)

    profiled = minimize_scalar(
        lambda fit: deviance(s + b, fit) + deviance(control, control * fit / b), bounds=(b, s + b)
    )
    assert result.test["asimov"] == pytest.approx(np.sqrt(profiled.fun))


@pytest.mark.parametrize(
    "yields, summed, expected",
    [
        ({"prompt": 100, "feed_down": 40, "background": 900}, [], [100, 40, 900]),
        ({"signal": 100, "background": 900}, [], [100, 450, 450]),
        ({"signal": 100, "feed_down": 40, "background": 900}, [], [100, 40, 900]),
        (None, [70, 30, 500], [70, 30, 500]),
        ({"background": 900}, [70, 30, 500], [70, 30, 900]),
    ],
)
def test_yields_go_by_class_or_come_from_the_summed_weights(yields, summed, expected):
    result = assessed(three_classes(), classes=THREE, summed=summed, objective="ams", yields=yields)
    point = result.working_point
    kept = expected * norm.sf(point["cut"] - np.array([2, 1, 0]))
    assert point["output"] == "score_prompt"
    assert [point["signal"], point["background"]] == pytest.approx([kept[0], sum(kept[1:])], 0.005)


def test_the_cut_does_not_rest_on_light_events_just_above_a_heavy_one():
    def point(heavy_score):
        target = np.repeat([1, 0, 0], [1000, 30, 1000])
        score = np.r_[np.full(1000, 5), np.full(30, 5), np.linspace(heavy_score, -9, 1000)]
        weight = np.r_[np.ones(1030), np.where(score[1030:] > 0, 1, 100)]
        sample = events(target, score, weight)
        return assessed(sample, classes=TWO, summed=[weight[1000:].sum(), 1000], objective="asimov")

    far, near = point(4), point(0)
    assert far.working_point["background"] == pytest.approx(30) and not far.notes
    assert near.working_point["background"] > 900 and "Fewer than 10" in near.notes[0]


def test_any_class_can_be_the_signal():
    yields = {"signal_class": "background", "signal": 10, "prompt": 5, "feed_down": 5}
    point = assessed(three_classes(), classes=THREE, yields=yields).working_point
    assert point["output"] == "score_background"
    assert point["signal"] == pytest.approx(10 * norm.sf(point["cut"]), rel=0.005)


def test_classes_may_be_numbers():
    result = assessed(three_classes(), classes=["11", "13", "22"], yields={11: 5, 13: 9, 22: 9})
    point = result.working_point
    assert point["signal"] == pytest.approx(5 * point["signal_efficiency"])


def test_punzi_needs_no_signal_yield():
    sample = events(*normals([0, 2]))
    alone, both = (
        assessed(sample, classes=TWO, objective="punzi", yields={"background": 3000} | more)
        for more in ({}, {"signal": 7})
    )
    assert alone.working_point == pytest.approx(both.working_point | {"signal": None})
    assert "significance" in both.test and "significance" not in alone.test


def test_each_range_has_the_cut_that_it_would_have_alone():
    parts = [normals([0, 1]), normals([0, 3], 2000)]
    whole = events(*np.hstack(parts), pt=np.repeat([1.0, 5], [10_000, 4000]))
    yields = {"signal": [100, 10], "background": [5000, 50]}
    model = {"ranges": {"pt": [0, 4]}}
    result = assessed(whole, classes=TWO, yields=yields, model=model)
    for place, (part, found) in enumerate(zip(parts, result.ranges, strict=True)):
        own = {name: counts[place] for name, counts in yields.items()}
        alone = assessed(events(*part), classes=TWO, yields=own)
        assert found["working_point"] == pytest.approx(alone.working_point)
        assert found["test"] == pytest.approx({name: alone.test[name] for name in found["test"]})
    cut = result.working_point["cut"]
    expected = 100 * norm.sf(cut - 1) + 10 * norm.sf(cut - 3)
    assert result.working_point["signal"] == pytest.approx(expected, rel=0.005)


def test_summed_weights_leave_out_the_events_outside_every_range():
    target, score = normals([0, 2])
    pt = np.resize([-1.0, 1, 5, 5], len(target))
    sample = events(target, np.where(pt < 0, np.nan, score), pt=pt)
    model = {"ranges": {"pt": [0, 4]}}
    result = assessed(sample, classes=TWO, summed=[4000, 400], objective="asimov", model=model)
    points = [scores["working_point"] for scores in result.ranges]
    assert [each["signal"] / each["signal_efficiency"] for each in points] == pytest.approx(
        [100, 200]
    )


@pytest.mark.parametrize(
    "yields, words",
    [
        (None, "There is none for prompt, feed_down, background"),
        ({"prompt": 1, "background": 1}, "There is none for feed_down"),
        ({"signal": 1, "backgrond": 1}, "yields.backgrond: unknown key. Did you mean 'background'"),
        ({"signal": 1, "prompt": 1, "background": 1}, "given twice"),
        ({"signal": [1, 2], "background": 1}, "a list of 2 needs as many `model.ranges`"),
        ({"signal": 1, "background": 1, "signal_class": "charm"}, "should be one of prompt"),
        ({"signal": 1, "background": 1, "feed_down": -1}, "greater than 0"),
    ],
)
def test_yields_that_do_not_suit_the_study_are_refused(yields, words):
    with pytest.raises(ValidationError, match=words):
        assessed(three_classes(), classes=THREE, objective="asimov", yields=yields)
