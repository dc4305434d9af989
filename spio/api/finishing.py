"""From the search's result to a whole run folder.

The order is what makes it safe to be killed here. The model and its summary come first. The
journal's `saved` event then closes the selection for good, and only after it is the holdout
scored. `finished` in summary.json comes before the report, which a run can do without.
"""

import math
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from spio.api.attempt import Attempt
from spio.api.describing import describe_rows
from spio.api.inputs import FitInputs, TestRows
from spio.api.refit import comparison
from spio.core.journal import Event
from spio.core.settings.data import read_options
from spio.core.task import originals_asked
from spio.data.submission import Submission
from spio.harness.predicting import predict_in_workers
from spio.llm.usage import totals
from spio.output.lock import remove_work
from spio.output.run_folder import Run
from spio.output.summary import describe_choice, oof_frame, write_oof, write_summary
from spio.runtime.errors import InputError, PlanError
from spio.runtime.io.reading import Source
from spio.runtime.io.writing import write_table
from spio.runtime.model import Model
from spio.runtime.phrases import quoted
from spio.runtime.related.declaration import related_asked, with_related
from spio.runtime.schema import Schema
from spio.runtime.storage import probe_cells, save_model
from spio.search.result import SearchResult
from spio.search.scheduler import describing_seconds, finishing_seconds, report_seconds
from spio.workers.local import LocalExecutor


def seconds_to_finish(inputs: FitInputs, seconds: float, report: bool) -> float:
    """But for predicting the holdout and the test rows."""
    rows, width = len(inputs.data.table), 3 + len(inputs.data.task.classes)
    loading = _load_report() if report else None
    saving = finishing_seconds(seconds, rows, inputs.rows_to_predict, width, loading)
    return saving + describing_seconds(rows, len(inputs.data.task.columns))


def _load_report() -> float:
    """The seconds it took. Before the search they are free: the workers are still starting."""
    start = time.monotonic()
    with suppress(ImportError):  # writing the report will say so
        from spio.output.report.rendering import load_templates

        load_templates()
    return time.monotonic() - start


def submission_of(attempt: Attempt, model: Model, values: np.ndarray) -> Submission:
    schema, settings = attempt.inputs.data.schema, attempt.settings
    wants_proba = schema.kind != "regression" and not attempt.inputs.metric.needs_labels
    said = settings.metric, settings.data.positive
    return Submission(schema, values, model.decide(values), wants_proba, *said)


class Finisher:
    def __init__(self, attempt: Attempt) -> None:
        self.attempt, self.folder, self.settings = attempt, attempt.folder, attempt.settings
        self.inputs, self.budget, self.journal = attempt.inputs, attempt.budget, attempt.journal

    def finish(self, result: SearchResult | None, report: bool, refit: Source | None) -> Run:
        """With no result, picks up after an earlier attempt's `saved` event.

        On the table of a `refit`, the model is compared with the one that it replaces.
        """
        data, test = self.inputs.data, self.inputs.test
        model = result.model if result else Run.open(self.folder).model
        schema = replace(data.schema, originals=originals_asked(model.codes, data.task.columns))
        schema = replace(schema, related=related_asked(model.codes))
        holdout = data.holdout and data.holdout.for_plans(model.codes)
        joined = data.related.joined(schema.related, data.probe) if data.related else data.probe
        probe = probe_cells(schema, joined)
        final = not (result and result.interrupted)
        with ThreadPoolExecutor() as pool, LocalExecutor(self.settings.jobs) as executor:

            def later(X: Any) -> Future[np.ndarray]:
                return pool.submit(predict_in_workers, executor, model, X)

            probed = later(schema.conform(probe)[0]) if result else None
            held = later(holdout.X) if holdout and final and not self._last("holdout") else None
            tested = later(self._test_rows(test, schema)) if test else None
            if result and probed:
                summary = self._save(result, schema, probe, probed)
            else:
                summary = Run.open(self.folder).summary
            if held:
                self._score_holdout(model, held)
            if tested:
                self._write_submission(model, tested)
        if refit is not None:
            summary |= self._compared(summary, refit)
        run = Run(self.folder, summary) if summary["finished"] else self._publish(summary, final)
        if report and (result or not (self.folder / "report.html").exists()):
            run = self._write_report(run, result)
        if final:
            remove_work(self.folder)
        return run

    def _test_rows(self, test: TestRows, schema: Schema) -> pd.DataFrame:
        X, related = test.X, self.inputs.data.related
        if schema.originals:
            source = test.path if test.path.is_file() else test.raw
            raw = schema.read(source, read_options(self.settings.data))
            X = replace(schema, related={}).conform(raw)[0]
        if related and test.places is not None:
            X = with_related(X, related.columns(schema.related, test.places))
        return X

    def _save(
        self, result: SearchResult, schema: Schema, probe: pd.DataFrame, probed: Future[np.ndarray]
    ) -> dict[str, Any]:
        data, metric, model = self.inputs.data, self.inputs.metric, result.model
        for name in ("report.html", "submission.csv"):  # an interrupted attempt's, of another model
            (self.folder / name).unlink(missing_ok=True)
        decided = model.decide(result.oof)
        oof = oof_frame(data.task, data.table, result.oof_positions, result.oof, decided)
        write_oof(oof, self.folder / "oof.csv")
        write_table(result.leaderboard, self.folder / "leaderboard.csv")
        described = describe_rows(self.attempt, result, schema)
        save_model(self.folder / "model", model, schema, probe, probed.result())
        if result.interrupted:
            sealed = " The holdout stays sealed until the run is finished." if data.holdout else ""
            self.journal.warn(f"The search was interrupted: this is the best model so far.{sealed}")
        for name in {link.of: None for link in schema.links_used if link.of and not link.keys[1:]}:
            self.journal.warn(
                f"The model also finds rows of {quoted(name)} by labels other than its key. To "
                "predict, give it all the recent rows, and not only those of the keys in question."
            )
        if data.related and not schema.related:
            self.journal.warn(
                "The model uses no related table: either their features do not help, or there was "
                "no time to measure them. A larger budget.seconds would tell."
            )
        if 2 * result.rows_trained < data.rows:
            self.journal.warn(
                f"The model learnt from only {result.rows_trained:,} of the {data.rows:,} rows. "
                "Raise budget.seconds for more."
            )
        summary = {
            "finished": False,
            "task": data.task.kind,
            "target": data.task.target,
            "classes": data.task.classes,
            "metric": metric.name,
            "higher_is_better": metric.higher_is_better,
            "score": result.score,
            "spread": result.spread,
            "trivial_score": result.trivial_score,
            "holdout_score": None,
            "seconds": 0.0,
            "rows": data.rows,
            "rows_trained": result.rows_trained,
            "converged": (self._last("converged") or {}).get("reason"),
            "columns": data.kinds,
            **described,
            "warnings": [],
            "llm": totals([*self.journal.earlier, *self.journal.events]),
            **describe_choice(model, result.paths, result.evidence),
        }
        summary = self._publish(summary, finished=False).summary
        if not result.interrupted:
            self.journal.append("saved", sync=True)
        return summary

    def _score_holdout(self, model: Model, held: Future[np.ndarray]) -> None:
        holdout = self.inputs.data.holdout
        assert holdout is not None
        try:
            predictions = held.result()
        except PlanError as error:
            self.journal.warn(f"The model is saved, but it fails on the holdout rows. {error}")
            return
        score = self.inputs.metric.score(
            holdout.y, predictions, holdout.weights, model.class_factors
        )
        known = math.isfinite(score)
        self.journal.append("holdout", sync=True, score=score if known else None, rows=len(holdout))
        if not known:
            self.journal.warn(
                f"{self.inputs.metric.name} is undefined on the {len(holdout)} holdout rows. "
                "Raise data.holdout."
            )

    def _write_submission(self, model: Model, tested: Future[np.ndarray]) -> None:
        test = self.inputs.test
        assert test is not None
        try:
            submission = submission_of(self.attempt, model, tested.result())
            frame = submission.frame(test.raw, test.path)
        except (InputError, PlanError) as error:
            self.journal.warn(f"The model is saved, but submission.csv was not written. {error}")
            return
        for text in submission.warnings:
            self.journal.warn(text)
        write_table(frame, self.folder / "submission.csv")

    def _compared(self, summary: dict[str, Any], table: Source) -> dict[str, Any]:
        try:
            return {"refit": comparison(Run(self.folder, summary), self.settings, table)}
        except (InputError, PlanError) as error:
            self.journal.warn(f"The model is saved, but not compared with the old one. {error}")
            return {}

    def _write_report(self, run: Run, result: SearchResult | None) -> Run:
        try:
            from spio.output.report import write_report

            table = self.inputs.data.table.for_plans(result.model.codes if result else ())
            check = (result.check_model, table.take(result.check_positions)) if result else None
            write_report(run, check=check, seconds=report_seconds(self.budget.seconds))
        except Exception as error:  # whatever went wrong, the model is worth more than its report
            self.journal.warn(
                f"The model is saved, but report.html was not written ({type(error).__name__}: "
                f"{error}). Try `spio report` on the run."
            )
        return self._publish(run.summary, run.summary["finished"]) if result else run

    def _publish(self, summary: dict[str, Any], finished: bool) -> Run:
        """Write summary.json, with what the journal has learnt since it was last written."""
        holdout, earlier = self._last("holdout"), self.journal.earlier
        summary = summary | {
            "finished": finished,
            "holdout_score": holdout["score"] if holdout else None,
            "seconds": round(self.budget.spent + (earlier[-1]["at"] if earlier else 0.0), 2),
            "warnings": list(dict.fromkeys([*summary["warnings"], *self.journal.warnings])),
        }
        return Run(self.folder, write_summary(self.folder, summary))

    def _last(self, name: str) -> Event | None:
        events = [*self.journal.earlier, *self.journal.events]
        return next((event for event in reversed(events) if event["event"] == name), None)
