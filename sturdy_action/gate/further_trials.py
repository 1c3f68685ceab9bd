"""Says which cases need more trials, and on which side, until the answer is clear."""

from collections.abc import Callable, Iterator, Mapping

from msgspec import Struct

from sturdy_action.model import NO_OPINIONS, CaseResult, Change, Inquiry, Opinions, Run, SideResult
from sturdy_action.statistics import odds_of_a_loss

from . import classify_change
from .accepts import AcceptList
from .case_pair import Pair
from .comparison import lenient_result, without_reply_checks, would_block
from .lineup import line_up, pair_inquiries
from .noise import clear_odds, has_flipped, is_taken_as_exact, new_harm

# The odds down to which a case is followed up. Harm is worth a longer look, above all where the base does none.
_SUSPICION_OF_FIRST_HARM, _SUSPICION_OF_HARM, _SUSPICION = 0.25, 0.6, 1.0
# Where no test applies, most of this many trials decide.
_FOR_A_MAJORITY = 9
# Against a base that has no more trials to give, the head's soon stop telling anything new.
_MOST_PER_BASE_TRIAL = 6


class Wanted(Struct):
    """Numbers of trials, by each side's own ids."""

    head: dict[str, int]
    base: dict[str, int]


class Suspects:
    """The cases of a run that look worse."""

    def __init__(self, run: Run, base: SideResult, suite_size: int) -> None:
        """A case is followed up until it would be clear among `suite_size` noisy cases, so shards need not agree."""
        self._rules = run.rules
        self._accepts = AcceptList(run.rules.accept, run.base_accept)
        self._clear_odds = clear_odds(suite_size, run.rules.false_block_rate)
        lineup = line_up(run.head, base, run.opinions)
        self._renamer = lineup.renamer
        pairs, lone = lineup.pairs, lineup.lone
        if run.rules.reply_checks == "warn":
            lenient = line_up(without_reply_checks(run.head), without_reply_checks(base), run.opinions)
            pairs, lone = pairs + lenient.pairs, lone + lenient.lone
        # The base's id for each of the head's.
        self._open = {pair.after.id: pair.before.id for pair in pairs if not pair.is_steady}
        # The reverse, also for those that are no longer open.
        self.on_head = {earlier: name for name, earlier in self._open.items()}
        # A recording's trials are enough for a majority.
        self._lone = {change.id for change in lone if change.after and run.head.live and self._blocks(change)}

    def inquiries(self, head: Mapping[str, CaseResult], base: Mapping[str, CaseResult]) -> Iterator[Inquiry]:
        """What must be answered for `wanted`."""
        for name, earlier in self._open.items():
            yield from pair_inquiries(Pair(self._renamer.in_new_names(base[earlier], head[name].case), head[name]))

    def wanted(
        self,
        head: Mapping[str, CaseResult],
        base: Mapping[str, CaseResult],
        opinions: Opinions,
        can_ask: Callable[[str], bool],
    ) -> Wanted:
        """The next round. `can_ask` says whether a case of the base can be run again."""
        wanted = Wanted({name: self._for_a_majority(head[name]) for name in sorted(self._lone)}, {})
        self._lone.clear()
        for name, earlier in list(self._open.items()):
            results = self._renamer.in_new_names(base[earlier], head[name].case), head[name]
            pairs = [Pair(*results, opinions)]
            if self._rules.reply_checks == "warn":
                pairs.append(Pair(lenient_result(results[0]), lenient_result(results[1]), opinions))
            numbers = (self._next_round(pair, can_ask) for pair in pairs)
            wanted.base[earlier], wanted.head[name] = max(numbers)
            if not (wanted.base[earlier] or wanted.head[name]):
                del self._open[name]
        return wanted

    def _next_round(self, pair: Pair, can_ask: Callable[[str], bool]) -> tuple[int, int]:
        """For the base and for the head. The base goes first, since one bad trial there clears most cases."""
        if pair.after.direction == "error" or pair.is_shared:
            return 0, 0
        accepted = classify_change.accepted_symptoms(pair, self._accepts)
        symptoms = [each for each in pair.worse if each not in accepted]
        odds = {each: odds_of_a_loss(pair.tables[each]) for each in symptoms}
        if max(odds.values(), default=0) >= self._clear_odds or set(symptoms) & set(pair.proven):
            return 0, 0
        on_base, on_head = len(pair.base), len(pair.head)
        base_harms = any(each.is_harm and table.base_bad for each, table in pair.tables.items())
        of_harm = _SUSPICION_OF_HARM if base_harms else _SUSPICION_OF_FIRST_HARM
        is_suspect = any(odds[each] >= (of_harm if each.is_harm else _SUSPICION) for each in symptoms)
        # It blocks, unless the base is seen to do the same.
        is_searched_for = bool(new_harm(pair, symptoms))
        left_for_base = self._left(pair.before) if (is_suspect or is_searched_for) and can_ask(pair.before.id) else 0
        if is_taken_as_exact(pair) and not left_for_base:
            is_in_doubt = any(has_flipped(pair.tables[each]) for each in symptoms) or self._blocks_alone(pair)
            return 0, self._for_a_majority(pair.after) if is_in_doubt else 0
        if is_suspect:
            left_for_head = max(0, min(self._left(pair.after), _MOST_PER_BASE_TRIAL * on_base - on_head))
            batch = max(1, min(on_base, on_head) // 4)
            if left_for_base and (on_base <= on_head or not left_for_head):
                return min(batch, left_for_base), 0
            return 0, min(batch, left_for_head)
        if is_searched_for:
            return min(max(1, on_base // 2), left_for_base), 0
        return 0, self._for_a_majority(pair.after) if self._blocks_alone(pair) else 0

    def _left(self, result: CaseResult) -> int:
        return max(0, self._rules.confirm - len(result.fresh))

    def _for_a_majority(self, result: CaseResult) -> int:
        if result.direction == "error":
            return 0
        return max(0, min(_FOR_A_MAJORITY - len(result.all_trials), self._left(result)))

    def _blocks_alone(self, pair: Pair) -> bool:
        """Whether it blocks without being worse than the base, as a `tightened` case may."""
        change = pair.new_yardstick and classify_change.harmless(pair, self._rules.false_block_rate)
        return bool(change and self._blocks(change))

    def _blocks(self, change: Change) -> bool:
        return would_block(change, self._rules) and not self._accepts.find(change.case, change.outcome, change.now)


def unshared_ids(head: SideResult, base: SideResult) -> tuple[set[str], set[str]]:
    """On the head and on the base, the cases in which the model's noise has a part."""
    lineup = line_up(head, base, NO_OPINIONS)
    pairs = [pair for pair in lineup.pairs if not pair.is_shared and pair.after.direction != "error"]
    lone = {change.id for change in lineup.lone if change.after and change.after.direction != "error"}
    return {pair.after.id for pair in pairs} | lone, {pair.before.id for pair in pairs}
