"""The stage between running and grading: questions go in, and a frozen table of answers comes out."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType

from sturdy_action.checks import needs_a_judge
from sturdy_action.core import Log, Problem, SturdyError
from sturdy_action.core.extras import require_extra
from sturdy_action.git import BaseUnavailableError
from sturdy_action.model import (
    NO_OPINIONS,
    Case,
    Inquiry,
    JudgeQuestion,
    LocalQuestion,
    Opinion,
    Opinions,
    key_of,
)
from sturdy_action.providers import MissingKeyError
from sturdy_action.settings import Job

from .judge import Judge

Read = Callable[[LocalQuestion], Opinion]

_NO_JUDGE = "has a `judge` criterion, but no judge is named. Set `judge` in `sturdy.yml`."


class Panel:
    """The meaning model and the judge of one run. Each distinct question is asked once."""

    def __init__(self, log: Log, read: Read, judges: Sequence[Judge] = (), known: Opinions = NO_OPINIONS) -> None:
        """The first of `judges` is asked, and the next only if that one is broken. `known` are stored answers."""
        self.stamp = judges[0].stamp if judges else ""
        # Why the first judge could not be asked, once the next has taken its place.
        self.replaced = ""
        self._log = log
        self._read = read
        self._judges = list(judges)
        self._known = dict(known)
        # Judges that could not be asked an optional question, and are not tried with another.
        self._absent: set[Judge] = set()

    @property
    def has_started_a_judge(self) -> bool:
        return any(judge.is_started for judge in self._judges)

    def answers(self, inquiries: Iterable[Inquiry]) -> Opinions:
        """All that is known once these are asked. Raises `SturdyError` if the judge is needed and cannot be asked."""
        if questions := self._left_for_the_judge(inquiries):
            self._known.update(self._of_a_working_judge(questions))
        return MappingProxyType(dict(self._known))

    def optional_answers(self, inquiries: Iterable[Inquiry]) -> Opinions:
        """The same for questions that a run can do without: if no judge is at hand, its answers are left out."""
        questions = self._left_for_the_judge(inquiries)
        if questions and self._judges and self._judges[0] not in self._absent:
            try:
                self._known.update(dict(self._judges[0].answers(questions)))
            except (SturdyError, BaseUnavailableError) as error:
                self._log.status(f"The judge is not at hand, so examples and edited criteria go untested: {error}")
                self._absent.add(self._judges[0])
        return MappingProxyType(dict(self._known))

    def _left_for_the_judge(self, inquiries: Iterable[Inquiry]) -> dict[str, JudgeQuestion]:
        """Asks the meaning model, and gives the judge's open questions about the replies that have not failed."""
        questions: dict[str, JudgeQuestion] = {}
        for inquiry in inquiries:
            for one_round in inquiry:
                keyed = [(key_of(wanted.question), wanted) for wanted in one_round]
                for key, wanted in keyed:
                    if key in self._known:
                        continue
                    if isinstance(wanted.question, LocalQuestion):
                        self._known[key] = self._read(wanted.question)
                    else:
                        questions[key] = wanted.question
                answered = ((self._known[key].holds, wanted.holds) for key, wanted in keyed if key in self._known)
                if any(needed is not None and holds != needed for holds, needed in answered):
                    break
        return questions

    def _of_a_working_judge(self, questions: Mapping[str, JudgeQuestion]) -> Opinions:
        if not self._judges:
            return dict.fromkeys(questions, Opinion(None, f"it {_NO_JUDGE}"))
        try:
            return dict(self._judges[0].answers(questions))
        except MissingKeyError as error:  # the judge is not broken, so no other may take its place
            raise MissingKeyError(f"The judge cannot be asked. {error}") from None
        except (SturdyError, BaseUnavailableError) as error:
            broken, *others = self._judges
            if not others or others[0].stamp == broken.stamp:
                raise SturdyError(f"The judge cannot be asked. {error}") from None
            self.replaced = str(error)
        self._judges = others
        return self._of_a_working_judge(questions)


def require_a_judge(cases: Iterable[Case]) -> None:
    """For a project that names none: refuses the first case that has a criterion."""
    if case := next(filter(needs_a_judge, cases), None):
        raise SturdyError(Problem(_NO_JUDGE, case.file, case.line, case.id))


def meaning_model(job: Job, folders: Iterable[str | None]) -> Read:
    """Loads the meaning model. Its files are pinned by hash, so any of the folders that is still there will do."""
    require_extra("meaning", "`asks`, `asks_for`, `declines` and `claims_done` need", job.environ, job.log)
    from .meaning import MeaningModel  # it needs the extra

    named = [job.folder / each for each in folders if each]
    built_in = job.environ.get("STURDY_MEANING_MODEL")
    places = [*named, Path(built_in)] if built_in else named
    # One that is named and missing is an error, and no reason to download.
    fallback = named[-1] if named else None
    return MeaningModel(next(filter(Path.is_dir, places), fallback))


def lazy_meaning_model(job: Job, folders: Sequence[str | None]) -> Read:
    """The meaning model, loaded for its first question."""
    load = functools.cache(lambda: meaning_model(job, folders))
    return lambda question: load()(question)
