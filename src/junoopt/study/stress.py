"""`stress`: checking it beforehand, and doing it once a round has its models."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from junoopt.data import sources
from junoopt.data.cache import Cache, hash_json
from junoopt.data.formulas import StudyFormulas
from junoopt.data.paired_events import samples_to_read
from junoopt.data.shifts import column_name, shifted_formulas, tested_samples
from junoopt.data.source import Source
from junoopt.errors import InputError
from junoopt.execution.executors import Executors
from junoopt.io.parallel import OrderedMap, in_threads
from junoopt.metrics.measured import StressTable
from junoopt.progress import progress_bar
from junoopt.results import RoundResult, TrialResult
from junoopt.runtime.predictor import Predictor
from junoopt.spec import Study
from junoopt.spec.plan import Plan, show, without_secrets
from junoopt.spec.stress import Shift, shifts_of
from junoopt.study.rounds import by_base_name
from junoopt.study.stored import Stored
from junoopt.tracking.entries import Entries, as_metrics
from junoopt.tracking.fetching import fetch_run_model
from junoopt.workspace import Workspace

if TYPE_CHECKING:
    from junoopt.tracking.runs import Tracker


def check_stress(plan: Plan) -> None:
    shifts = shifts_of(plan.study.stress)
    for condition in plan.conditions if shifts else ():
        nominal = StudyFormulas(sources.open_source(plan.trial(condition.values)))
        for shift in shifts:
            with _blaming(plan, shift):
                source = sources.open_source(plan.trial(condition.values | shift.settings))
                formulas = shifted_formulas(nominal, source, shift)
                for sample in tested_samples(source, shift):
                    stored = formulas.columns(sample).keys() - plan.attachments.features.keys()
                    formulas.source.inspect(sample, sorted(stored))
    for shift in shifts if not plan.attachments.features else ():  # a function may read any
        with _blaming(plan, shift):
            if shift.column and not any(_reads(each, shift) for each in plan.table_variants()):
                raise InputError("nothing in the study reads this column.")


def is_due(result: RoundResult, plan: Plan, cache: Cache) -> bool:
    """Whether the round's tables are other than those that the plan asks for."""
    kept = {alias: (it["run_id"], it["asked"]) for alias, it in result.round.stress.items()}
    return kept != _wanted(result, plan, cache)


class _Job(NamedTuple):
    """One model, with its sources as they are and under each shift."""

    trial: TrialResult
    predictor: Predictor
    nominal: Source
    shifted: list[tuple[Shift, Source]]

    @classmethod
    def of(
        cls, trial: TrialResult, plan: Plan, workspace: Workspace, cache: Cache, readers: OrderedMap
    ) -> "_Job":
        predictor = Predictor.load(fetch_run_model(workspace, trial.run_id))

        def opened(changes: dict[str, Any]) -> Source:
            source = sources.open_source(plan.trial(trial.params | changes), cache, readers)
            source.follow_model(predictor.hit_settings)
            return source

        shifted = [(shift, opened(shift.settings)) for shift in shifts_of(plan.study.stress)]
        return cls(trial, predictor, opened({}), shifted)

    def samples(self) -> list[tuple[Source, list[str]]]:
        shifted = [(source, tested_samples(source, shift)) for shift, source in self.shifted]
        return [(self.nominal, samples_to_read(self.nominal)), *shifted]

    def table(self, asked: str, threads: int) -> StressTable:
        from junoopt.trial.stress import stress_table

        nominal = StudyFormulas(self.nominal)
        shifted = [(shift, shifted_formulas(nominal, it, shift)) for shift, it in self.shifted]
        return stress_table(self.trial, self.predictor, nominal, shifted, asked, threads)


def stress_round(
    result: RoundResult,
    plan: Plan,
    stored: Stored,
    cache: Cache,
    executors: Executors,
    tracker: "Tracker",
) -> RoundResult:
    """Stress each condition's best model. The caller holds the study."""
    round_, wanted, cores = result.round, _wanted(result, plan, cache), executors.local_cores
    if wanted and round_.identity.get("data_version") != sources.data_version(plan.study):
        raise InputError(
            f"{plan.file}: stress: its model is from a junoopt that read or split events "
            "otherwise, so its test events cannot be found again. Run it with --fresh."
        )
    jobs = [
        _Job.of(best, plan, stored.workspace, cache, in_threads(cores))
        for best in (condition.best for condition in result.conditions)
        if best and wanted
    ]
    samples = [each for job in jobs for each in job.samples()]
    with progress_bar(f"{round_.study}: events under stress") as update:
        for kind in {type(source) for source, _ in samples}:
            own = [each for each in samples if type(each[0]) is kind]
            kind.prepare_samples(own, executors.map, update)
    round_.stress = {job.trial.alias: job.table(wanted[job.trial.alias][1], cores) for job in jobs}
    round_.given = without_secrets(plan.given)
    round_.has_hidden_secrets = round_.given != plan.given
    result = stored.result(round_)
    _log(tracker, result)
    stored.trial_storage.save(round_)  # last, so that what a kill cuts short is done again
    return result


def _wanted(result: RoundResult, plan: Plan, cache: Cache) -> dict[str, tuple[str, str]]:
    """For each condition's alias: its best trial's run, and `StressTable.asked`."""
    shifts, wanted = shifts_of(plan.study.stress), {}
    for condition in result.conditions if shifts else ():
        if best := condition.best:
            inputs = []
            for shift in shifts:
                with _blaming(plan, shift):
                    study = plan.trial(best.params | shift.settings)
                    inputs.append(by_base_name(sources.input_digests(study, cache)))
            asked = [without_secrets(list(shift)) for shift in shifts]
            wanted[condition.alias] = best.run_id, hash_json([asked, inputs])
    return wanted


def _reads(study: Study, shift: Shift) -> bool:
    formulas = StudyFormulas(source := sources.open_source(study))
    name = column_name(source, shift)
    return any(name in formulas.columns(sample) for sample in tested_samples(source, shift))


@contextmanager
def _blaming(plan: Plan, shift: Shift) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        cause = str(error).removeprefix(f"{plan.file}: ")
        value = show(without_secrets(shift.value))
        raise InputError(f"{plan.file}: stress: {shift.key}: {value}: {cause}") from None


def _log(tracker: "Tracker", result: RoundResult) -> None:
    from junoopt.study.reporting import stress_pictures

    round_ = result.round
    tracker.log_files(round_.run_id, {"result.json": json.dumps(result.summary()).encode()})
    for condition in result.conditions:
        if condition.best and (table := condition.stress):
            files = {"stress.json": json.dumps(table).encode()}
            files |= stress_pictures(result, condition.best)
            for run_id in [table["run_id"], *[round_.run_id] * condition.is_champion]:
                tracker.log({run_id: Entries(as_metrics(_changes(table), len(result.trials)), {})})
                tracker.log_files(run_id, files)


def _changes(table: StressTable) -> Mapping[str, float | None]:
    """Such as `stress.2.dark_scale_1.3.bias`. MLflow takes few characters, so rows are numbered."""
    values = {}
    for number, each in enumerate(table["conditions"], 1):
        start = f"stress.{number}.{each['key'].rpartition('.')[2]}_{show(each['value'])}"[:150]
        for name in (heading["name"] for heading in table["headings"]):
            values[f"{start}.{name}"] = each["change"]["scores"][name]
            values[f"{start}.{name}_error"] = each["change"]["errors"][name]
    return values
