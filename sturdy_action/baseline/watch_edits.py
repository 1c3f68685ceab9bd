"""Edits to the agent's files that the change's recording cannot speak for."""

from sturdy_action.agents import SidePlan
from sturdy_action.files import DiskTree, Tree
from sturdy_action.model import Note
from sturdy_action.settings import Job, Settings
from sturdy_action.store import RecordedSource, Watch


def unwatched_edits(job: Job, tree: Tree, settings: Settings) -> tuple[str, ...]:
    """Files that the base watches and the change no longer does, although it edits them."""
    head, disk = job.settings, DiskTree(job.folder)
    drops_the_agent = settings.responses and settings.live_agent and not head.live_agent
    if not head.responses or (settings.watch == head.watch and not drops_the_agent):
        return ()
    then, now = (Watch(each, settings) for each in (tree, disk))
    watch = Watch(disk, head)
    earlier, still = {**then.listed, **then.own}, {*watch.listed, *watch.own}
    files = {**now.listed, **(now.own if drops_the_agent else {})}
    return tuple(path for path, digest in files.items() if path not in still and earlier.get(path) != digest)


def unstamped_edits(head: SidePlan, base: SidePlan, then: Watch) -> list[Note]:
    """An older stamp leaves some files out, and stays fresh all the same."""
    ours, theirs = head.source, base.source
    if not (isinstance(ours, RecordedSource) and isinstance(theirs, RecordedSource) and ours.stamps):
        return []
    same = (each for name, each in ours.recording.entries.items() if each == theirs.recording.entries.get(name))
    if not (kept := next((each[0] for each in same if not ours.stamps.covers_all_files(each[0])), None)):
        return []
    now = ours.stamps.watch
    before, after = ({**each.own, **each.listed} for each in (then, now))
    names = {*then.own, *now.own, *(before.keys() | after.keys() if head.settings.watch == base.settings.watch else ())}
    # A stamp that is still fresh shows that none of the edited files is among those that it covers.
    edited = sorted(name for name in names if before.get(name) != after.get(name) and name in before)
    if not edited or ours.stamps.stale_ids(head.cases):
        return []
    why = "its stamps do not cover that file" if kept.get("stamp") else "it has no stamps"
    text = f"This change edits `{edited[0]}`, but keeps replies that were recorded before, and {why}."
    return [Note(f"{text} Run `sturdy record --force`.", warning=True)]
