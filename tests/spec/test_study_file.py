import json
from pathlib import Path

import jsonschema
import pytest

from junoopt import InputError
from junoopt.spec import Range
from junoopt.spec.reading import read_mapping
from junoopt.spec.reference import reference_page
from junoopt.spec.schema import study_schema
from junoopt.spec.settings import parse_assignments
from junoopt.study.plans import load_plan

STUDIES = Path(__file__).resolve().parents[2] / "studies"
CLEAN = "data:\n  electronics: dn\n  train_events: 20000\nmodel:\n  learning_rate: 0.001\n"


@pytest.fixture
def plan_of(tmp_path):
    def read(text, *assignments, defaults=None):
        file = tmp_path / "my-study.yaml"
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_plan(file, parse_assignments(assignments), lambda name: defaults)

    return read


def test_defaults_are_the_papers_samples(plan_of):
    study = plan_of("seed: 0").study
    assert study.name == "my-study"
    assert (study.data.window_ns, study.data.electronics) == (500, "tts+dn")
    assert study.relative_to == "nHits"
    assert plan_of("model: {relative_to: null}").study.relative_to is None
    assert plan_of("features: extended").study.relative_to == "AccumCharge"
    assert plan_of("data: {target: true_r}").study.relative_to is None


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("0.001", "1e-3"),
        CLEAN.replace("20000", "2e4"),
        CLEAN.replace("20000", "20_000"),
        CLEAN.replace("20000", "'20000'"),
        CLEAN.replace("20000", "020000"),
        CLEAN.replace("dn", "DN"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "  \n\n"),
        f"# A title\n---\n{CLEAN}search:\n",
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
    ],
)
def test_other_spellings_give_the_clean_files_study(plan_of, text):
    assert plan_of(text).study == plan_of(CLEAN).study


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("data:\n  windw_ns: 5", r"line 2: data.windw_ns: unknown key. Did you mean 'window_ns'"),
        ("Seed: 1", r"line 1: Seed: unknown key. Did you mean 'seed'"),
        ("model: {max_dept: 3}", r"model.max_dept: unknown key. Did you mean 'max_depth'"),
        ("seed: 1\nseed: 2", r"line 2: found duplicate key \"seed\""),
        ("data:\n  window_ns: -5", r"line 2: data.window_ns: should be greater than 0"),
        ("data:\n  window_ns: true", r"data.window_ns: should be a number"),
        ("data:\n  window_ns: .nan", r"data.window_ns: should be a finite"),
        ("model:\n  learning_rate: 0,1", r"line 2: model.learning_rate: .*'0,1'"),
        ("data:\n  train_events: 200.000,5", r"data.train_events"),
        ("data:\n\twindow_ns: 5", r"line 2: found character '\\t'"),
        ("data: {source: root}", r"data.source: should be one of"),
        ("data: 5", r"data: should hold"),
        ("features: nHits", r"features: should be fit, paper, extended, or a list"),
        ("features: [*_cc]", r"Put a pattern that starts with \* in quotes"),
        ("name: a/b", r"name: 'a/b' should be"),
        ("objective: auc", r"auc does not suit task: regression"),
        ("", r"has none"),
        ("seed: !!python/object/apply:os.getpid []", r"could not determine a constructor"),
        ("data: {source: table, train: a.root, target: x}", r"features: a table needs a list"),
        ("search: {space: {data.electronics: [dn, tts]}}", r"Put it under `search.compare`"),
        ("search: {space: {seed: [1, 2]}}", r"Put it under `search.compare`"),
        ("search: {space: {data.window: [1, 2]}}", r"Did you mean 'window_ns'"),
        ("search: {space: {data.window_ns: [5, -1]}}", r"search.space: data.window_ns: should be"),
        ("search: {space: {data.window_ns: [5, 5.0]}}", r"listed twice"),
        ("search: {space: {model.gamma: {low: 0, high: 1}}}", r"a range with a `step`"),
        ("search: {space: {model.gamma: {low: 1, high: 0}}}", r"`low` must be less"),
        ("search: {method: tpe}", r"tpe needs a `space`"),
        ("search: {trials: 5}", r"bound auto, random and tpe"),
        ("search: {compare: {name: [a, b]}}", r"name cannot vary"),
        ("start_from: other", r"no finished study is named other"),
    ],
)
def test_a_mistake_is_named_with_its_place(plan_of, text, message):
    with pytest.raises(InputError, match=message) as caught:
        plan_of(text)
    assert "my-study.yaml" in str(caught.value)


def laughs():
    lines = [f"k{n}: &k{n} [{', '.join([f'*k{n - 1}'] * 9)}]" for n in range(1, 12)]
    return "\n".join(["k0: &k0 [x]", *lines])


@pytest.mark.parametrize(
    "text",
    [
        "#" * 300_000,
        "seed: " + "[" * 50_000,
        "a: &a [*a]",
        laughs(),
        "search: {space: {model.max_depth: {low: 1, high: 1000000000}}}",
        "search: {space: {model.gamma: {low: 0, high: 1, step: 0.001}, "
        "model.reg_lambda: {low: 0, high: 1, step: 0.001}}}",
    ],
    ids=["size", "nesting", "cycle", "aliases", "range", "grid"],
)
def test_input_past_a_limit_is_refused(plan_of, text):
    with pytest.raises(InputError, match="limit"):
        plan_of(text)


def test_set_uses_dotted_paths_and_yaml_values(plan_of):
    plan = plan_of(CLEAN, "model.gamma=1e-2", "search.space.data.window_ns=[75, 125]")
    assert plan.study.model.gamma == 0.01
    assert list(plan.grid({})) == [{"data.window_ns": 75}, {"data.window_ns": 125}]


def test_setting_a_varied_key_fixes_it(plan_of):
    text = "search: {space: {data.window_ns: [75, 125], model.max_depth: [2, 3]}}"
    plan = plan_of(text, "data.window_ns=250")
    assert [plan.trial(point).data.window_ns for point in plan.grid({})] == [250, 250]


def test_a_range_takes_the_type_of_its_key(plan_of):
    text = "{model.max_depth: {low: 3, high: 9}, model.gamma: {low: 0, high: 5}}"
    dimensions = plan_of(f"search: {{method: tpe, space: {text}}}").dimensions
    assert dimensions["model.max_depth"] == Range(low=3, high=9, step=1)
    assert isinstance(dimensions["model.gamma"].low, float)
    grid = plan_of("search: {space: {model.gamma: {low: 0, high: 0.3, step: 0.1}}}").dimensions
    assert grid["model.gamma"] == [0, 0.1, 0.2, 0.3]


@pytest.mark.parametrize(
    ("own", "values", "alias"),
    [
        ("", "[none, tts+dn, dn]", "electronics-tts-dn"),
        ("data: {electronics: tts}", "[none, tts, dn]", "electronics-tts"),
        ("", "[dn, none]", "electronics-none"),
    ],
)
def test_the_champion_follows_the_keys_own_value_or_the_last(plan_of, own, values, alias):
    plan = plan_of(f"{own}\nsearch: {{compare: {{data.electronics: {values}}}}}")
    assert plan.champion.alias == alias


def test_start_from_gives_defaults_and_keeps_their_paths(plan_of, tmp_path):
    theirs = {
        "name": "other",
        "data": {"source": "table", "train": "events.root:t", "target": "y"},
        "features": ["a"],
        "model": {"max_depth": 7, "gamma": 1},
    }
    defaults = theirs, tmp_path / "elsewhere" / "other.yaml"
    study = plan_of("start_from: other\nmodel: {gamma: 2}", defaults=defaults).study
    assert (study.name, study.features) == ("my-study", ["a"])
    assert (study.model.max_depth, study.model.gamma) == (7, 2)
    assert study.data.train == ["elsewhere/events.root:t"]


def test_the_shipped_schema_is_current():
    shipped = json.loads((STUDIES / "study.schema.json").read_text())
    assert shipped == study_schema(), "run: junoopt schema > studies/study.schema.json"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"data": {"windw_ns": 5}}, shipped)


def test_the_page_of_keys_is_current_and_lacks_none():
    page, schema = (STUDIES.parent / "docs" / "keys.md").read_text(), study_schema()
    assert page == reference_page(schema), "run: junoopt schema --markdown > docs/keys.md"
    keys = {
        key for each in (schema, *schema["$defs"].values()) for key in each.get("properties", ())
    }
    assert {key for key in keys if f"| `{key}` |" not in page} == {"source", "kind"}


@pytest.mark.parametrize("file", sorted(STUDIES.rglob("*.yaml")), ids=lambda file: file.stem)
def test_shipped_studies_follow_the_schema(file):
    jsonschema.validate(read_mapping(file), study_schema())
