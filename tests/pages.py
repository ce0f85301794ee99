"""Reading a study's report as text."""

import html
import re

from junoopt.report.page import render_page
from junoopt.report.shown import ShownTrial


def page_of(result, trial=None):
    """Without its figures. `result` is a round's."""
    trial = trial or result.best
    return render_page(result, trial and ShownTrial.of(result, trial), [], [])


def words(page, element="body"):
    inside = re.search(rf"<{element}.*?</{element.split()[0]}>", page, re.DOTALL)[0]
    return " ".join(html.unescape(re.sub(r"</?(code|b)>", "", inside)).split())


def table(page, name):
    """The rows of the table with this id, each by heading."""
    heading, *rows = (
        re.findall(r"<t[dh][^>]*>\s*(.*?)\s*</t[dh]>", row)
        for row in words(page, f'table id="{name}"').split("<tr")[1:]
    )
    return [dict(zip(heading, row, strict=True)) for row in rows]
