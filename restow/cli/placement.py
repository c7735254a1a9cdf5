"""`restow place` and `restow explain`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from restow.cli.inputs import Inputs, read_inputs, read_pipeline_file, save_cluster
from restow.cli.options import Files, Format, Output, PipelineFile, Save, SkipUnknown, Strict
from restow.cli.output import print_json, print_notes, print_table, print_text
from restow.runtime.placement import Report

SHOWN = 10  # hosts in each of a table's lists


def place(
    files: Files,
    pipeline: PipelineFile = None,
    save: Save = None,
    output: Output = Format.table,
    strict: Strict = False,
    skip_unknown: SkipUnknown = False,
) -> None:
    """Place the pending workloads, by priority and then age. Each takes up its room."""
    conversion = read_pipeline_file(pipeline, skip_unknown)
    inputs = read_inputs(files, conversion)
    placer = inputs.placer(conversion.pipelines)
    reports = [placer.place(workload)[1] for workload in inputs.cluster.pending()]
    if save:
        save_cluster(inputs.cluster, save)
    if output is Format.table:
        if reports:
            print_table(("WORKLOAD", "HOST", "TOTAL", "FEASIBLE", "REMARKS"), map(_placement_row, reports))
        placed = sum(1 for report in reports if report["host"])
        print(f"Placed {placed} of {len(reports)} pending workloads on {len(inputs.cluster.names)} hosts.")
    _finish(inputs, reports, output, strict)


def explain(
    files: Files,
    workloads: Annotated[list[str] | None, typer.Argument(help="By default, all that are pending.")] = None,
    pipeline: PipelineFile = None,
    every_host: Annotated[bool, typer.Option("--all", help="List every host in the table.")] = False,
    output: Output = Format.table,
    strict: Strict = False,
    skip_unknown: SkipUnknown = False,
) -> None:
    """Judge each workload alone against the unchanged cluster, with every host's verdict."""
    conversion = read_pipeline_file(pipeline, skip_unknown)
    inputs = read_inputs(files, conversion)
    placer = inputs.placer(conversion.pipelines)
    chosen = [placer.find(name) for name in workloads] if workloads else inputs.cluster.pending()
    reports = [placer.explain(workload) for workload in chosen]
    if output is Format.table:
        for report in reports:
            _print_explanation(report, None if every_host else SHOWN)
        if not reports:
            counts = ", ".join(f"{count} {kind}" for kind, count in inputs.cluster.records.counts().items())
            print(f"Nothing is pending. Read: {counts}.")
    _finish(inputs, reports, output, strict)


def _finish(inputs: Inputs, reports: list[Report], output: Format, strict: bool) -> None:
    print_notes(inputs.notes)
    if output is Format.json:
        counts = {"hosts": len(inputs.cluster.names), "objects": inputs.cluster.records.counts()}
        print_json(counts | {"notes": inputs.notes, "decisions": reports})
    if strict and not all(report["host"] for report in reports):
        raise typer.Exit(1)


def _placement_row(report: Report) -> tuple[object, ...]:
    total = report["ranking"][0]["total"] if report["host"] else None
    remarks = " ".join(filter(None, (report["message"], *_remarks(report))))
    return report["workload"], report["host"], total, report["feasible"], remarks


def _remarks(report: Report) -> Iterator[str]:
    if suggestion := report["suggestion"]:
        yield f"Smallest fix: {suggestion['change']}; it then goes to {suggestion['host']}."
    yield from (f"Not checked: {constraint}." for constraint in report["unmodelled"])
    yield from (f"Left out {step}: {cause}." for step, cause in report["left_out"].items())
    yield from report["notes"]


def _print_explanation(report: Report, limit: int | None) -> None:
    verdict = f"goes to {report['host']}" if report["host"] else f"stays pending: {report['message']}"
    print_text("\n  ".join((f"{report['workload']} {verdict}", *_remarks(report))))
    if ranking := report["ranking"]:
        rows = ((row["host"], row["total"], *row["scores"].values()) for row in ranking[:limit])
        print_table(("HOST", "TOTAL", *ranking[0]["scores"]), rows, "  ")
    nearness = {miss["host"]: place for place, miss in enumerate(report["nearest"])}
    rejected = sorted(report["rejected"], key=lambda row: nearness.get(row["host"], len(nearness)))
    if rejected:
        failures = (
            (row["host"], each["step"], each["reason"])
            for row in rejected[:limit]
            for each in row.get("failures") or [row]
        )
        print_table(("REFUSED", "BY", "BECAUSE"), failures, "  ")
    if hidden := len(ranking) + len(rejected) - len(ranking[:limit]) - len(rejected[:limit]):
        print(f"  ... and {hidden} more hosts; --all lists them.")
    print()
