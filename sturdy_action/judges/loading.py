"""Loads the meaning model, which needs the `meaning` extra."""

from collections.abc import Callable, Iterable
from pathlib import Path

from sturdy_action.core.extras import require_extra
from sturdy_action.model import LocalQuestion, Opinion
from sturdy_action.settings import Job


def meaning_model(job: Job, folders: Iterable[str | None]) -> Callable[[LocalQuestion], Opinion]:
    """Its files are pinned by hash, so it makes no difference which of the folders is still there."""
    require_extra("meaning", "`asks`, `asks_for`, `declines` and `claims_done` need", job.environ, job.log)
    from .meaning import MeaningModel

    named = [job.folder / each for each in folders if each]
    built_in = [Path(each) for each in [job.environ.get("STURDY_MEANING_MODEL")] if each]
    # One that is named and missing is an error, and no reason to download.
    return MeaningModel(next(filter(Path.is_dir, [*named, *built_in]), named[-1] if named else None))
