"""The JSON Schema of study files, from which editors complete and check them."""

from typing import Any

from pydantic.json_schema import models_json_schema

from junoopt.plugins import LEARNERS, METRICS, SOURCES
from junoopt.spec.study import Study


def study_schema() -> dict[str, Any]:
    variants = {
        "data": [SOURCES[name].settings for name in sorted(SOURCES)],
        "model": [LEARNERS[name] for name in sorted(LEARNERS)],
    }
    models = [Study, *variants["data"], *variants["model"]]
    references, shared = models_json_schema([(model, "validation") for model in models])
    schema = shared["$defs"].pop("Study")
    del schema["required"]  # the source fills these in
    for section, classes in variants.items():
        # `source` and `kind` may be left out, and so may what `start_from` or `search` supplies.
        schema["properties"][section] = {"anyOf": [references[it, "validation"] for it in classes]}
    schema["properties"]["objective"]["enum"] = sorted(METRICS)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | shared | schema
