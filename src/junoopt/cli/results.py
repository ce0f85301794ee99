"""The commands that read results."""

import json

from junoopt.cli.options import JsonOption, NameArgument, WorkspaceOption


def list_studies(as_json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """List the workspace's studies."""
    from junoopt.cli.terminal import print_studies
    from junoopt.study.stored import Stored

    stored = Stored(workspace)
    summaries = [stored.summary(round_) for _, round_ in sorted(stored.rounds().items())]
    if not as_json:
        print_studies(summaries, stored.workspace.folder)
    for summary in summaries if as_json else ():
        print(json.dumps(summary))


def show(
    name: NameArgument, as_json: JsonOption = False, workspace: WorkspaceOption = None
) -> None:
    """Show a study's results, or its trials so far."""
    from junoopt.cli.terminal import print_summary
    from junoopt.study.stored import Stored

    stored = Stored(workspace)
    print_summary(stored.summary(stored.round(name)), as_json, workspace)
