"""The JSON Schema of study files, from which editors complete and check them."""

from typing import Any

from junoopt.spec.study import Study


def study_schema() -> dict[str, Any]:
    schema = Study.model_json_schema()
    for section in ("data", "model"):
        # `source` and `kind` may be left out, and so may what `start_from` or `search` supplies.
        variants = schema["properties"][section]
        variants["anyOf"] = variants.pop("oneOf")
        del variants["discriminator"]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | schema
