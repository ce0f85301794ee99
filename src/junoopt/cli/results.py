"""The commands that read results."""

from junoopt.cli.options import JsonOption, NameArgument, WorkspaceOption


def list_studies(as_json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """List the workspace's studies."""
    from junoopt.cli.study_text import print_result, print_studies
    from junoopt.study.stored import Stored

    stored = Stored(workspace)
    results = [stored.result(round_) for _, round_ in sorted(stored.rounds().items())]
    if not as_json:
        print_studies(results, stored.workspace.folder)
    for result in results if as_json else ():
        print_result(result, as_json)


def show(
    name: NameArgument, as_json: JsonOption = False, workspace: WorkspaceOption = None
) -> None:
    """Show a study's results, or its trials so far."""
    from junoopt.cli.study_text import print_result
    from junoopt.study.stored import Stored

    stored = Stored(workspace)
    print_result(stored.result(stored.round(name)), as_json)
