"""Conditional dimensions, a searched `model.kind`, and the space of `method: auto`."""

from itertools import product
from pathlib import Path

import pytest

from junoopt.errors import InputError
from junoopt.search.sampler import Sampler
from junoopt.search.space import as_text
from junoopt.spec.plan import Plan
from junoopt.spec.settings import with_overrides
from junoopt.study.plans import StudyInput, load_plan

KINDS = {
    "model.num_leaves": {"values": [8, 16, 32], "when": {"model.kind": "LightGBM"}},
    "model.gamma": [0, 1],
    "model.kind": ["xgboost", "lightgbm", "forest"],
    "model.max_depth": {"low": 2, "high": 3, "when": {"model.kind": ["xgboost", "forest"]}},
}
ALL_OF_THEM = [
    *({"model.kind": "lightgbm", "model.num_leaves": leaves} for leaves in (8, 16, 32)),
    *({"model.kind": "forest", "model.max_depth": depth} for depth in (2, 3)),
    *(
        {"model.kind": "xgboost", "model.max_depth": depth, "model.gamma": gamma}
        for depth, gamma in product((2, 3), (0, 1))
    ),
]


def plan(model=None, overrides=None, **search):
    file = Path("study.yaml")
    return Plan(with_overrides({"model": model, "search": search}, overrides or {}, file), file)


def draws(study, count, condition=None):
    sampler, points = Sampler(study, condition or {}), {}
    for place in range(count):
        drawn = sampler.new(place, points)
        sampler.tell(drawn, place % 3)
        points[as_text(drawn.point)] = drawn.point
    return list(points.values())


def test_a_grid_holds_each_kind_with_its_own_keys():
    study = plan(space=KINDS)
    assert sorted(map(as_text, study.grid({}))) == sorted(map(as_text, ALL_OF_THEM))
    assert study.trials_for_each_condition == 9
    assert study.trial({"model.kind": "lightgbm"}).model.max_depth == -1


@pytest.mark.parametrize("method", ["random", "tpe"])
def test_a_sampled_search_uses_up_the_same_points(method):
    study = plan(method=method, space=KINDS)
    assert study.trials_for_each_condition == 9
    assert sorted(map(as_text, draws(study, 9))) == sorted(map(as_text, ALL_OF_THEM))


def test_when_follows_a_key_that_is_set_or_compared():
    space = {key: KINDS[key] for key in ("model.num_leaves", "model.kind", "model.max_depth")}
    fixed = plan(overrides={"model.kind": "forest"}, space=space)
    assert list(fixed.grid({})) == [{"model.max_depth": 2}, {"model.max_depth": 3}]
    kinds = space.pop("model.kind")
    compared = plan({"kind": "lightgbm"}, space=space, compare={"model.kind": kinds})
    assert [len(list(compared.grid(each.values))) for each in compared.conditions] == [2, 3, 2]
    assert compared.champion.values == {"model.kind": "lightgbm"}


@pytest.mark.parametrize(
    ("search", "message"),
    [
        ({"space": {"model.gamma": {"values": [1], "when": {"model.knd": "x"}}}}, "model.kind"),
        (
            {"space": KINDS | {"model.gamma": {"values": [1], "when": {"model.kind": "mlp"}}}},
            "model.gamma: when: 'mlp' is not among the values of model.kind",
        ),
        (
            {"space": KINDS | {"model.gamma": {"values": [1], "when": {"model.max_depth": 2}}}},
            "model.max_depth is a range",
        ),
        (
            {
                "space": {
                    "model.gamma": {"values": [1], "when": {"model.max_depth": 2}},
                    "model.max_depth": {"values": [2], "when": {"model.gamma": 1}},
                }
            },
            "circle",
        ),
        ({"space": {"model.refit": [True, False]}}, "search.compare"),
        ({"space": {"model.gamma": [1]}, "ladder": True}, "`ladder` is for random and tpe"),
        ({"method": "auto", "space": {"model.gama": [1]}}, "gamma"),
        ({"method": "auto", "compare": {"model": [{}]}}, "Vary model.kind"),
    ],
)
def test_a_faulty_space_is_refused(search, message):
    with pytest.raises(InputError, match=message):
        plan(**search)


def test_auto_searches_what_the_file_leaves_open():
    space = {"model.reg_lambda": [7], "model.num_leaves": {"low": 3, "high": 5}}
    study = plan({"subsample": 0.9}, method="auto", space=space)
    points = draws(study, 14)
    assert {point["model.kind"] for point in points} == {"xgboost", "lightgbm"}
    for point in points:
        model = study.trial(point).model
        assert (model.subsample, model.reg_lambda, model.refit) == (0.9, 7, True)
        assert model.kind == "xgboost" or 3 <= model.num_leaves <= 5
        assert "model.learning_rate" not in point
    assert len({point["model.colsample_bytree"] for point in points}) == 14


def test_auto_keeps_to_the_kinds_that_take_the_files_keys():
    assert plan({"gamma": 1}, method="auto").dimensions["model.kind"] == ["xgboost"]
    assert "model.kind" not in plan({"kind": "forest"}, method="auto").dimensions
    assert not plan({"refit": False}, method="auto").study.model.refit
    # With so few rounds the rate is a setting like any other.
    assert "model.learning_rate" in plan({"n_estimators": 50}, method="auto").dimensions


def test_auto_inherits_all_but_what_it_chooses():
    theirs = {"kind": "lightgbm", "num_leaves": 9, "n_estimators": 50, "top_features": 3}
    given = {"start_from": "other", "search": {"method": "auto"}}
    study = load_plan(
        StudyInput(Path("study.yaml"), given), {}, lambda _: ({"model": theirs}, Path("other.yaml"))
    )
    assert study.dimensions == plan(method="auto").dimensions
    assert study.study.model.top_features == 3
