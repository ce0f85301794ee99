"""`junoopt.plot`: the figures on a user's axes."""

import io

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from sklearn.metrics import confusion_matrix, roc_auc_score

import junoopt
from junoopt import InputError, plot
from junoopt.report.catalogue import EXPLAINING, OF_A_STUDY, OF_A_TRIAL

STUDY_WITH = {
    "window": [
        *("resolution", "residuals", "predicted_against_true", "bias_against_radius", "tails"),
        *("resolution_terms", "resolution_against_radius", "resolution_against_theta"),
    ],
    "signed": ["bias_against_spectator", "compare", "stress"],
    "charm": ["roc", "efficiency", "scores", "confusion", "merit", "efficiency_against_spectator"],
    "tree": ["ranking", "tree", "influence", "inputs", "correlations"],
    "tpe": ["objective", "history", "importance", "validation_curve"],
    "greedy": ["greedy"],
    "intervals": ["coverage"],
    "vertex": ["vertex_against_energy", "vertex_against_radius"],
}
USERS_STYLE = {
    "axes.prop_cycle": "cycler(color=['purple', 'olive'])",
    "axes.formatter.use_mathtext": True,
    "font.family": "serif",
    "font.size": 13,
}


def new_axes():
    return Figure().add_subplot()


def points(axes):
    """x, y and the error of each error bar."""
    bars = [bar for each in axes.containers for bar in each.lines[2][0].get_segments()]
    return [(x, (low + high) / 2, (high - low) / 2) for (x, low), (_, high) in bars]


def line(axes, label):
    (found,) = [each for each in axes.lines if each.get_label().startswith(label)]
    return found.get_xydata().T


def test_every_kind_of_figure_has_its_function():
    kinds = {kind.replace("-", "_") for kind in (*OF_A_TRIAL, *EXPLAINING, *OF_A_STUDY)}
    assert kinds == set(plot.__all__) == {name for each in STUDY_WITH.values() for name in each}


@pytest.mark.parametrize(
    ("study", "name"), [(study, name) for study, names in STUDY_WITH.items() for name in names]
)
def test_a_figure_keeps_to_the_users_place_and_style(load, study, name):
    with matplotlib.rc_context(USERS_STYLE):
        before = dict(matplotlib.rcParams), pyplot.get_fignums()
        figure = Figure((16, 6))
        axes, other = figure.subplots(1, 2)
        place, others_place = axes.get_position(), other.get_position()
        assert getattr(junoopt.plot, name)(load(study), ax=axes) is axes
        assert (dict(matplotlib.rcParams), pyplot.get_fignums()) == before
    assert figure.gca() is other
    assert (other.get_position().bounds, other.has_data()) == (others_place.bounds, False)
    assert axes.has_data()
    assert (figure.legends, figure.texts, figure.get_layout_engine()) == ([], [], None)
    for panel in set(figure.axes) - {other}:
        assert all(place.padded(1e-6).contains(*at) for at in panel.get_position().corners())
        assert (panel.xaxis.label.get_size(), panel.xaxis.label.get_family()) == (13, ["serif"])
        colours = {matplotlib.colors.to_hex(each.get_color()) for each in panel.lines}
        assert colours <= {"#800080", "#808000", "#777777", "#000000"}


@pytest.mark.parametrize("style", [{}, {"text.usetex": True}, {"text.parse_math": False}])
def test_users_text_stays_text_in_any_style(load, style):
    result, name = load("signed"), r"Sum$(a_1) / Sum$(\b%)"
    curves = result.round_result.details(result.round_result.best).curves
    curves["bias_against_spectators"] = {name: curves["bias_against_spectators"]["pt"]}
    with matplotlib.rc_context(style | {"svg.fonttype": "none"}):
        axes = plot.bias_against_spectator(result, new_axes())
        axes.set(xticks=[], yticks=[])  # the user's own numbers would need TeX
        axes.figure.savefig(file := io.StringIO(), format="svg")
    assert f">{name}</text>" in file.getvalue()


def test_without_axes_it_opens_a_pyplot_figure_in_our_style(load):
    before = dict(matplotlib.rcParams)
    axes = plot.roc(load("tree"))
    assert pyplot.gca() is axes
    pyplot.close(axes.figure)
    assert axes.lines[0].get_color() == "#0072B2"
    assert dict(matplotlib.rcParams) == before


def test_panels_keep_to_axes_that_were_placed_by_hand(load):
    figure = Figure()
    plot.resolution(load("window"), figure.add_axes((0.5, 0.4, 0.4, 0.5)))
    upper, lower = (each.get_position() for each in figure.axes)
    assert (lower.x0, lower.y0, upper.x1, upper.y1) == pytest.approx((0.5, 0.4, 0.9, 0.9))
    assert lower.y1 < upper.y0


def test_trials_overlay_with_their_measured_points_and_errors(load):
    result, axes = load("window"), new_axes()
    trials = result.round_result.trials[:2]
    for trial in trials:
        plot.resolution(result, axes, trial=trial.number)
    for panel, key in zip(axes.figure.axes, ("resolution", "bias"), strict=True):
        rows = [row for trial in trials for row in trial.per_energy]
        measured = sorted((row["energy"], row[key], row[f"{key}_error"]) for row in rows)
        np.testing.assert_allclose(sorted(points(panel)), measured, atol=1e-12)
    assert len({each.lines[0].get_color() for each in axes.containers}) == 2
    legend = [text.get_text() for text in axes.get_legend().get_texts()]
    assert (legend[0], legend.count("BDT")) == ("window, trial 0", 1)


def test_the_best_is_marked_where_it_lies_and_within_the_axes(load):
    result = load("window")
    axes = plot.objective(result, new_axes())
    (star,) = [each for each in axes.lines if each.get_marker() == "*"]
    best = result.best["params"]["data.window_ns"], result.best["validation"]["rmse"]
    assert tuple(star.get_xydata()[0]) == best
    assert axes.viewLim.contains(*best)


def test_several_classes_figures_agree_with_their_predictions(load):
    result = load("charm")
    test = result.predictions("test")
    axes = plot.confusion(result, new_axes())
    classes = [text.get_text() for text in axes.get_yticklabels()]
    totals = test.groupby("sample").weight.sum()
    likelihoods = [test[f"score_{name}"] / totals[name] for name in classes]
    chosen = np.array(classes)[np.argmax(likelihoods, axis=0)]
    options = {"labels": classes, "sample_weight": test.weight, "normalize": "true"}
    expected = 100 * confusion_matrix(test["sample"], chosen, **options)
    np.testing.assert_allclose(axes.collections[0].get_array(), expected, atol=1e-4)
    axes = plot.roc(result, new_axes())
    for name in classes:
        x, y = line(axes, name)
        area = roc_auc_score(
            test["sample"] == name, test[f"score_{name}"], sample_weight=test.weight
        )
        assert np.trapezoid(y, x) == pytest.approx(area, abs=1e-3)


def test_each_range_has_its_own_cut_and_each_spectator_its_own_efficiencies(load):
    result = load("charm")
    test, point = result.predictions("test"), result.best["ranges"][1]["working_point"]
    axes = plot.merit(result, new_axes(), range=1)
    signal = test[(test.pt >= 4) & (test["sample"] == "prompt")]
    kept = (signal.score_prompt >= point["cut"]).mean()
    assert "pt from 4 up" in axes.get_title()
    assert f"{100 * kept:.3g}% of the signal" in axes.get_title()
    value = point["signal"] / np.sqrt(point["signal"] + point["background"])
    (marked,) = [each for each in axes.lines if each.get_marker() == "o"]
    np.testing.assert_allclose(marked.get_xydata(), [[point["cut"], value]])

    figure = plot.efficiency_against_spectator(result, new_axes(), spectator="m").figure
    (panel,) = [each for each in figure.axes if each.get_title().startswith("background")]
    mass, efficiency = panel.containers[0].lines[0].get_xydata().T
    assert 1.7 < mass[0] < mass[-1] < 2
    assert efficiency[-1] > efficiency[0] + 0.2, "the feature a rises with the mass"


@pytest.mark.parametrize(
    ("study", "name", "options", "message"),
    [
        ("greedy", "roc", {}, "greedy has no figure roc. It has: resolution, residuals, "),
        ("tree", "history", {}, "no figure history"),
        ("tree", "roc", {"trial": 7}, "It has trials 0 to 1"),
        ("tree", "merit", {"range": 0}, "no merit for 0"),
        ("charm", "efficiency_against_spectator", {"spectator": "M"}, "'m', 'pt'"),
        ("tree", "roc", {"ax": np.array([])}, "ax: should be one Matplotlib Axes"),
        (None, "roc", {}, "result: should come from junoopt.run"),
    ],
)
def test_what_cannot_be_drawn_is_refused_and_opens_no_figure(load, study, name, options, message):
    with pytest.raises(InputError, match=message):
        getattr(plot, name)(study and load(study), **options)
    assert not pyplot.get_fignums()
