"""A program's report in the terms of an export."""

from dataclasses import replace

from threadviz.analysis.wording.words import counted
from threadviz.export.subject import ExportedProgram, ExportedRun, ExportedStep, Sentence, exported_run, story_sentences
from threadviz.programs.report import ProgramReport, ProgramStep


def exported_program(report: ProgramReport) -> ExportedProgram:
    """The program's verdict, stories, steps and output."""
    said = []
    if report.error:
        verb = "finish" if report.steps or report.output else "run"
        said.append(Sentence("error", f"The program did not {verb}. {report.error}"))
    for story, lead in report.faulty_stories:
        first, *further = story_sentences(story)
        if said and lead.launch is not None and report.launches > 1:  # only the first story's hint is always shown
            first = first._replace(message=f"Launch {lead.launch + 1:,}: {first.message}")
        said += first._replace(hint=f"{first.hint} {lead.remark(report.launches)}".strip()), *further
    if not said:
        said.append(Sentence("ok" if report.launches else "note", report.verdict))
    return ExportedProgram(
        summary=f"{counted(report.launches, 'launch')}. {'It did not finish.' if report.error else report.verdict}",
        sentences=said,
        findings=[(each.finding, each.launch) for each in report.reported],
        steps=[_step(step) for step in report.steps],
        output=report.output,
    )


def in_program(run: ExportedRun, report: ProgramReport, number: int, *, is_as_launched: bool = True) -> ExportedRun:
    """A launch of a program, by its number from 0, with the whole program beside it."""
    program, which = exported_program(report), f"launch {number + 1:,} of {report.launches:,}"
    if is_as_launched:
        drawn = f" Drawn here is {which}, by itself." if report.launches > 1 else ""
        caveat = f"The whole program: {program.summary}{drawn}"
    else:
        caveat = f"This is {which}, by itself, and may be changed. The program as it is written: {program.summary}"
    version = f"launch {number + 1}" if report.launches > 1 else ""
    return replace(run, story="", version=version, caveat=caveat, program=program, is_as_launched=is_as_launched)


def telling_launch(report: ProgramReport) -> int | None:
    """The number of the first kept launch that has a fault, or else of the last. None if there is none."""
    blamed = {each.launch for each in report.faults} | {step.launch for step in report.steps if step.severity}
    return min((number for number in report.results if number in blamed), default=max(report.results, default=None))


def program_run(report: ProgramReport) -> ExportedRun:
    """A whole program, with its most telling launch."""
    number = telling_launch(report)
    if number is None:
        return ExportedRun(None, report.error or report.verdict, program=exported_program(report), is_as_launched=True)
    return in_program(exported_run(report.results[number]), report, number)


def _step(step: ProgramStep) -> ExportedStep:
    is_numbered = step.is_launch and step.launch is not None
    title = f"Launch {(step.launch or 0) + 1:,}: {step.title}" if is_numbered else step.title
    detail = ". ".join(filter(None, [step.detail, *(fault.message for fault in step.host_faults[:1])]))
    return ExportedStep(f"line {step.span.place}" if step.span else "", title, detail, step.severity)
