"""`airforesight report`."""

from argparse import Namespace

from airforesight.cli.answer import Answer
from airforesight.common.outputs import check_replaceable
from airforesight.errors import InputError
from airforesight.evaluation.journal import SCORES, SUMMARY
from airforesight.files import write_atomically
from airforesight.recording.reader import open_recording
from airforesight.review import page


def run(arguments: Namespace) -> Answer:
    source = arguments.source
    out = arguments.out or (source / "report.html" if source.is_dir() else source.with_suffix(".html"))
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out would make {out} a page: give a name that ends in .html.")
    check_replaceable(out, page.is_report)
    warnings: tuple[str, ...] = ()
    if (source / SUMMARY).is_file():
        text = page.of_evaluation(source / SUMMARY, source / SCORES)
    else:
        with open_recording(source) as recording:
            text, warnings = page.of_recording(recording), recording.warnings
    write_atomically(out, text.encode())
    fields = {"report": str(out), "bytes": out.stat().st_size, "warnings": warnings}
    return Answer(fields, "\n".join([*warnings, f"Report: {out}"]))
