"""What the sliders launch: a problem with any edit of its kernel, a pasted kernel, or an answer to an exercise."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from threadviz.analysis.result import Result
from threadviz.api.editing import edited_function, edited_kernel, language_of
from threadviz.api.problem import ExerciseProblem, Problem
from threadviz.api.problem_spec import launch_for
from threadviz.api.running import read_kernel
from threadviz.course.answers import IndexAnswer, LaunchAnswer
from threadviz.course.case import Case
from threadviz.course.exercise import Exercise, parts_of
from threadviz.course.grade import task_maps, without_hints
from threadviz.export.subject import Sentence
from threadviz.model.errors import KernelError, ThreadvizError, UnsupportedError
from threadviz.model.launch import as_dim3, rank
from threadviz.model.source import Listing
from threadviz.render.values import ValueCells
from threadviz.site.live.choice import Choice, Json

if TYPE_CHECKING:
    from threadviz.guessing.proposal import Proposal

Sizes = Mapping[str, int]

_NAMES_A_TAB = re.compile(r"\b[A-Z][a-z]+ tab\b")
_LAUNCH = re.compile(r"^[^#\n]*(?:\w\[.*\]|\.forall)\(", re.MULTILINE)
_C_NEEDS_NOTEBOOK = "Editing CUDA C needs the notebook, since a page has no C compiler."


class Subject:
    """A problem, with the kernel of a `text` if one is given. What is wrong with a text is raised by `to_run`."""

    takes_fixes = True

    def __init__(self, original: Problem, text: str | None) -> None:
        self.original, self.text = original, text
        self.kernel = read_kernel(original.kernel)
        self.note = ""
        """What was guessed for the text."""

    @property
    def starter(self) -> Listing | None:
        """The editor's text before any edit. None if it cannot be edited."""
        return self.kernel.listing if self.kernel.language == "python" else None

    @property
    def draft(self) -> Listing | None:
        """The editor's text, with its lines numbered as findings have them."""
        starter = self.starter
        return starter if starter is None or self.text is None else replace(starter, text=self.text, file=None)

    @property
    def story(self) -> str:
        if self.text is not None:
            return f"This is your edit. {self.note}".rstrip()
        story = self.original.story
        return f"{story} (That tab is in the notebook's explorer.)" if _NAMES_A_TAB.search(story) else story

    @property
    def remark(self) -> str:
        """What to say under the source."""
        return "" if self.starter else f"The sliders are live. {_C_NEEDS_NOTEBOOK}"

    @property
    def takes_patches(self) -> bool:
        return self.starter is not None and not isinstance(self.original, ExerciseProblem)

    @cached_property
    def problem(self) -> Problem:
        """The problem whose sizes and rules the sliders follow."""
        if self.text is None:
            return self.original
        from threadviz.guessing.edits import adapted  # a page comes alive without it

        kernel = edited_kernel(self._python_text, self.kernel)
        fields, self.note = adapted(self.original, kernel)
        return replace(self.original, kernel=kernel, **fields)

    def to_run(self, sizes: Sizes, pinned: Mapping[str, Any]) -> tuple[Problem, Sizes]:
        """The problem to run for what is on the sliders, and the sizes to give it."""
        return self.problem, sizes

    def judged(self, result: Result) -> Result:
        """A result, with what may be said of it."""
        return result

    def reworded(self, sentence: Sentence, result: Result, choice: Choice) -> Sentence:
        return sentence

    @property
    def other_listings(self) -> list[Listing]:
        """What to show under the editor, whether or not it has run."""
        return [] if self.starter == self.kernel.listing else [self.kernel.listing]

    def given_maps(self, sizes: Sizes) -> list[ValueCells]:
        """Values to show beside the run."""
        return []

    def compared(self, result: Result) -> str | None:
        """The name of the array whose target is the last of `given_maps`."""
        return None

    def guess_controls(self) -> Json | None:
        return None

    @property
    def _python_text(self) -> str:
        if self.text is None or self.starter is None or language_of(self.text, "python") == "c":
            raise UnsupportedError(f"{_C_NEEDS_NOTEBOOK} There, paste it into a cell that starts with `%%threadviz`.")
        return self.text


class PastedKernel(Subject):
    """A text that has nothing to do with the problem on whose page it was pasted."""

    def __init__(self, original: Problem, text: str, guess: Json) -> None:
        super().__init__(original, text)
        self._guess = guess
        self._names: list[str] = []

    @property
    def draft(self) -> Listing:
        return Listing(self._guess["name"], self.text or "")

    @property
    def story(self) -> str:
        story = "This is your own kernel. Its arguments and its launch are guessed from its text: change what differs."
        if line := (self._guess["proposal"] or {}).get("launch_line"):
            story = f"This is your own kernel, with the launch of line {line}. What the text does not show is guessed."
        several = f" Only `{self._guess['name']}` is checked, and Guesses has a menu of the others."
        return story + several if len(self._names) > 1 else story

    @cached_property
    def _proposal(self) -> "Proposal":
        from threadviz.site.live.guesses import pasted_kernels, proposal_in

        if "def" not in self._python_text:
            raise KernelError("The text has no kernel. Write one with `def`.")
        kernels = pasted_kernels(self._python_text)
        self._names = list(kernels)
        return proposal_in(self._guess, kernels)

    @cached_property
    def problem(self) -> Problem:
        return self._proposal.problem()

    def reworded(self, sentence: Sentence, result: Result, choice: Choice) -> Sentence:
        """A fault says which guess it may come from, and a clean verdict what a guess may hide."""
        from threadviz.guessing.blame import Guessed, preface

        proposal = self._proposal
        if sentence.tone == "ok":
            origin = [proposal.origin] if proposal.launch_line and not choice.pinned else []
            return sentence._replace(message=" ".join([sentence.message, *origin, *proposal.remarks]))
        if sentence.finding is None or sentence.continues:
            return sentence
        guessed = Guessed(
            proposal.settings.keys() - {*self._guess["typed"], *proposal.given},
            proposal.sizes.keys() - {*choice.sizes, *proposal.given},
            {"grid", "block"} - {*choice.pinned, *proposal.given},
        )
        return sentence._replace(message=preface(sentence.finding, result, proposal, guessed) + sentence.message)

    def guess_controls(self) -> Json | None:
        from threadviz.site.live.guesses import guess_rows

        try:
            return {"rows": guess_rows(self._proposal), "kernels": self._names}
        except ThreadvizError:  # the run says why
            return {"rows": [], "kernels": self._names}


class ExerciseAnswer(Subject):
    """An exercise's problem with an answer in its place. Every kind of answer is a text of Python."""

    takes_fixes = False

    def __init__(self, exercise: Exercise, text: str | None) -> None:
        super().__init__(exercise.problem, text)
        self.exercise, self._kind = exercise, parts_of(exercise).answer

    @cached_property
    def starter(self) -> Listing:
        if isinstance(self._kind, LaunchAnswer):
            return Listing("launch", _launch_function(self.original))
        if isinstance(self._kind, IndexAnswer):
            if self._kind.starter is None:
                raise UnsupportedError(f"The answer to this exercise is a macro. {_C_NEEDS_NOTEBOOK}")
            return Listing("index", read_kernel(self._kind.starter).listing.text)
        if self.kernel.language == "python":
            return self.kernel.listing
        return Listing(self.kernel.name, f"@cuda.jit\ndef answer({', '.join(self.kernel.parameters)}):\n    pass")

    @property
    def story(self) -> str:
        return self.original.story

    @property
    def remark(self) -> str:
        return self._kind.instructions(in_browser=True)

    @property
    def problem(self) -> Problem:
        return self.original

    @cached_property
    def answer(self) -> Any:
        """What `Exercise.check` takes."""
        text = self.starter.text if self.text is None else self._python_text
        if isinstance(self._kind, IndexAnswer) and not re.search(r"\bdef\b", text):
            return text  # an expression
        if isinstance(self._kind, LaunchAnswer | IndexAnswer):
            return edited_function(text, self.starter.name, self.kernel)
        if _LAUNCH.search(text):
            raise UnsupportedError("This page launches the kernel itself, and cannot use your launch. Leave that out.")
        if self.kernel.language == "c":
            return read_kernel(edited_function(text, self.starter.name, self.kernel))
        return edited_kernel(text, self.kernel)

    def to_run(self, sizes: Sizes, pinned: Mapping[str, Any]) -> tuple[Problem, Sizes]:
        answer = self._kind.read(self.answer)
        if isinstance(self._kind, LaunchAnswer):
            own = self._kind.apply(answer, Case.of(self.original, dict(sizes))).problem
            launch = pinned.get("grid", own.grid), pinned.get("block", own.block)
            return Case.of(self.original, dict(sizes), launch).problem, {}
        launch = launch_for(self.original, pinned.get("grid"), pinned.get("block"), sizes)
        return self._kind.apply(answer, Case.of(self.original, dict(sizes), launch)).problem, {}

    def judged(self, result: Result) -> Result:
        return without_hints(result)

    def reworded(self, sentence: Sentence, result: Result, choice: Choice) -> Sentence:
        """One clean launch is not a right answer, and must not look like one."""
        return Sentence("note", "The launch on show gives its target.") if sentence.tone == "ok" else sentence

    def given_maps(self, sizes: Sizes) -> list[ValueCells]:
        return task_maps(Case.of(self.original, dict(sizes)))

    def compared(self, result: Result) -> str | None:
        return list(result.request.options.expect)[-1]


def _launch_function(problem: Problem) -> str:
    """A function that gives the problem's own launch, whatever the sizes are."""
    sizes = [as_dim3(size, "size") for size in launch_for(problem)]
    axes = max(map(rank, sizes))
    grid, block = (size.x if axes == 1 else size[:axes] for size in sizes)
    parameters = ", ".join(problem.sizes or ())
    return f"def launch({parameters}):\n    grid = {grid}\n    block = {block}\n    return grid, block"


def subject_of(opened: Problem | Exercise, choice: Choice) -> Subject:
    if isinstance(opened, Exercise):
        return ExerciseAnswer(opened, choice.text)
    problem = opened if choice.variant is None else (opened.variants or {})[choice.variant]
    if choice.twin:
        from threadviz.gallery.twins import c_twin

        problem = c_twin(replace(problem, variants=None))
    if choice.text is not None and choice.guess is not None:
        return PastedKernel(problem, choice.text, choice.guess)
    return Subject(problem, choice.text)


def with_text(subject: Subject, choice: Choice, text: str, kernel: str | None) -> Choice:
    """The choice after a text is run. It is an edit if it has the original's name, half of its parameters, and no
    launch.

    Otherwise it is a pasted kernel: the one called `kernel`, if it has several. Another kernel starts from its own
    launch.
    """
    starter, guess = subject.starter, None
    header = re.search(rf"\bdef\s+{re.escape(subject.kernel.name)}\s*\(([^)]*)", text)
    own = set(subject.kernel.parameters)
    is_edit = starter is None or (header and 2 * len(own.intersection(re.findall(r"\w+", header[1]))) >= len(own))
    if starter and re.search(rf"^[^#\n]*\b{re.escape(subject.kernel.name)}\[.*\]\(", text, re.MULTILINE):
        is_edit = False
    if not (is_edit or isinstance(subject, ExerciseAnswer)):
        from threadviz.site.live.guesses import guess_for

        is_c = language_of(text, "python") == "c"
        guess = choice.guess if is_c else guess_for(text, choice.guess, kernel)
    changed = replace(choice, text=None if starter and text == starter.text else text, guess=guess)
    is_same_kernel = (guess and guess["name"]) == (choice.guess and choice.guess["name"])
    return changed if is_same_kernel and not isinstance(subject, ExerciseAnswer) else changed.with_own_launch()
