"""A Predictor as a model directory."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from junoopt.errors import InputError
from junoopt.export.dtree.extras import Extras, write_extras
from junoopt.export.dtree.text import LARGEST_ID, NEW_TREE, SIGNS
from junoopt.io.atomic import atomic_write
from junoopt.runtime.expressions import Node
from junoopt.runtime.forest import LEAF
from junoopt.runtime.parts import Part
from junoopt.runtime.predictor import Predictor
from junoopt.runtime.purity_trees import Tree, final_trees

MOST_VARIABLES = 100
"""The original reader's limit."""
TITLE = "junoopt"
PASS_ALL = [f"\t0\t{NEW_TREE}\t0", f"\t1\t{LEAF}\t1"]


def write_dtree(predictor: Predictor, folder: Path) -> None:
    """Write the whole directory or nothing. Ranges become nested directories with filters."""
    words = _words(list(predictor.expressions))
    extras = Extras.model_validate(
        {
            "expressions": {
                words[name]: node
                for name, node in predictor.expressions.items()
                if node != ["column", words[name]]
            },
            "column_kinds": predictor.column_kinds,
            "hit_settings": predictor.hit_settings,
        }
    )
    with atomic_write(Path(folder)) as draft:
        if len(predictor.parts) == 1:
            _write_part(draft, predictor.parts[0], words)
        else:
            nested = [f"range-{number}" for number in range(len(predictor.parts))]
            _write_directory(draft, PASS_ALL, variables=words.values(), nested=nested)
            for name, part in zip(nested, predictor.parts, strict=True):
                _write_part(draft / name, part, words)
        write_extras(extras, draft)


def _words(names: list[str]) -> dict[str, str]:
    """Each name as one word, since a list of variables is read by first words."""
    words = {name: "".join(name.split()) for name in names}
    seen = set()
    for name, word in words.items():
        if word[:1] in "#@" or word in seen:
            cause = (
                "differs from another only in spaces" if word in seen else f"starts with {word[:1]}"
            )
            raise InputError(f"The dtree format cannot name the feature '{name}', which {cause}.")
        seen.add(word)
    return words


def _write_part(folder: Path, part: Part, words: dict[str, str]) -> None:
    trees = final_trees(part)
    if not trees:
        raise InputError(
            "The dtree format holds only models of `kind: tree` with two classes. "
            "Export this one as xgboost, onnx or cpp."
        )
    indices = [index for index, node in enumerate(part.inputs) if node[0] == "column"]
    if len(indices) > MOST_VARIABLES:
        indices = np.unique(np.concatenate([t.feature[t.left != LEAF] for t in trees])).tolist()
    if len(indices) > MOST_VARIABLES:
        raise InputError(
            f"The dtree format holds {MOST_VARIABLES} variables, but this model cuts on "
            f"{len(indices)}. Train it with `model.top_features: {MOST_VARIABLES}`."
        )
    places = {index: place for place, index in enumerate(indices)}
    _write_directory(
        folder,
        (line for tree in trees for line in _tree_lines(tree, places)),
        variables=[words[part.inputs[index][1]] for index in indices],
        **({"filter": _filter_lines(part.when, words)} if part.when else {}),
    )


def _write_directory(folder: Path, nodes: Iterable[str], **lists: Iterable[str]) -> None:
    folder.mkdir()
    # The original reader wants title.txt and files.txt to be there.
    for name, lines in {"dtree": [TITLE, *nodes], "title": [TITLE], "files": [], **lists}.items():
        (folder / f"{name}.txt").write_text("".join(f"{line}\n" for line in lines), "utf-8")


def _tree_lines(tree: Tree, places: dict[int, int]) -> Iterator[str]:
    """Depth first. A cut has all its digits, so that a reader in float64 finds the same ties."""
    yield f"\t0\t{NEW_TREE}\t{tree.weight!r}"
    waiting = [(0, 1)]
    while waiting:
        node, number = waiting.pop()
        if number > LARGEST_ID:
            raise InputError(
                "The dtree format's 64-bit node ids cannot number a tree this deep. "
                "Train it with `model.max_depth: 62`."
            )
        if tree.left[node] == LEAF:
            yield f"\t{number}\t{LEAF}\t{tree.purity[node]!s}"
        else:
            yield f"\t{number}\t{places[tree.feature[node]]}\t{float(tree.cut[node])!r}"
            waiting += [(tree.left[node] + 1, 2 * number + 1), (tree.left[node], 2 * number)]


def _filter_lines(when: Node, words: dict[str, str]) -> list[str]:
    match when:
        case ["and", first, second]:
            return _filter_lines(first, words) + _filter_lines(second, words)
        case ["lt" | "ge" as operation, ["column", name], ["number", value]]:
            return [f"{words[name]} {SIGNS[operation]} {value!r}"]
    raise InputError("The dtree format's filter.txt cannot hold this model's selection of events.")
