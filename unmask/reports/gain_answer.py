"""The recognition report's answer, in plain words."""

import math
from collections.abc import Iterable

import numpy as np

from unmask.evaluation.statistics import MIN_FOR_INTERVAL
from unmask.evaluation.verification import CANNOT_TELL, HELPS, HURTS, verdict
from unmask.recognition.gain import CONTROL, MASKED_PROBE, METHOD, RECOGNIZER, Gain
from unmask.recognition.protocols import BARE, MASKED, Protocol
from unmask.reports.document import HOLDS_ZERO, count

WORTH_TELLING = 0.25  # of the masked row's errors: a set that cannot show such a gain has too few people
_KINDS = {
    METHOD: ("Methods", "They change the masked photo or its embedding; NAME + masked averages two embeddings."),
    RECOGNIZER: ("Recognisers", "Each takes the place of the recogniser, for the reference too."),
    CONTROL: ("Controls", "They draw no face and learn nothing, so a method must beat them to be worth its cost."),
}


def headline(gain: Gain) -> str:
    """About the first protocol, which is the masked probe wherever the set has one."""
    key, protocol = next(iter(gain.protocols.items()))
    helping = [name for name, x in protocol.gains.items() if gain.kinds[name] != CONTROL and verdict(x) == HELPS]
    fair = [name for name in helping if name not in gain.trained_against and name not in _other_starts(gain)]
    if protocol.people < MIN_FOR_INTERVAL:
        answer = f"This set cannot tell whether anything helps {gain.recognizer}: it has too few people."
    elif not _error(protocol, MASKED):
        answer = f"There is nothing to gain on this set: {gain.recognizer} makes no errors on its masked faces."
    elif helping:
        best = min(fair or helping, key=lambda name: _error(protocol, name))
        answer = f"{best} helps{' most' * (len(fair or helping) > 1)}, with {_percent(protocol, best)} errors"
        caveat = "it was trained against that recogniser" if best in gain.trained_against else "it is another network"
        answer += "." if fair else f", but {caveat}, so that is no fair test."
    else:
        answer = f"Nothing here is shown to help {gain.recognizer} with masked faces"
        answer += "." if _is_precise(protocol) else ", but the set has too few people to show a modest gain."
    masks = "the probe wears a mask" if key == MASKED_PROBE else "both photos wear masks"
    bare = f", against {_percent(protocol, BARE)} on bare faces" if BARE in protocol.rows else ""
    return f"{answer} When {masks}, {gain.recognizer} alone has {_percent(protocol, MASKED)} errors{bare}."


def reasons(gain: Gain) -> list[tuple[str, str]]:
    protocol, people = next(iter(gain.protocols.values())), gain.people
    error = "the equal error rate, as there are too few impostor pairs for 1% FMR"
    if protocol.main != "eer":
        error = "true matches that are missed, at a threshold that lets 1% of strangers through"
    found = [("Errors", f"These are {error}.")]
    for kind, (title, meaning) in _KINDS.items():
        if names := [name for name in protocol.gains if gain.kinds[name] == kind]:
            found.append((title, f"{meaning} {_verdicts(protocol, names)}"))
    who = "" if people.packed else f" of {count(people.person.max() + 1, 'person', 'people')}"
    return [
        *found,
        *_against_controls(gain, protocol),
        ("Enough people?", _precision(protocol, people.packed)),
        ("The set", f"{count(len(people.names), 'photo')}{who}. {gain.masks}"),
    ]


def _other_starts(gain: Gain) -> list[str]:
    """The rows, alone and after a fill, of recognisers that did not start from the one that judges."""
    return [row for row in gain.kinds for name in gain.other_starts if f"{row} after ".startswith(f"{name} after ")]


def _verdicts(protocol: Protocol, names: list[str]) -> str:
    sentences = []
    for word in (HELPS, HURTS, CANNOT_TELL):
        if chosen := [name for name in names if verdict(protocol.gains[name]) == word]:
            sentences.append(f"{word.capitalize()}: {_listed(protocol, chosen)}.")
    return " ".join(sentences)


def _against_controls(gain: Gain, protocol: Protocol) -> list[tuple[str, str]]:
    def best(kind: str) -> str:
        return min((x for x in protocol.gains if gain.kinds[x] == kind), key=lambda name: _error(protocol, name))

    method, control = best(METHOD), best(CONTROL)
    if verdict(protocol.gains[control]) != HELPS or _error(protocol, control) > _error(protocol, method):
        return []
    return [("Against the controls", f"No method has fewer errors than {_listed(protocol, [control])}.")]


def _half_width(protocol: Protocol) -> float:
    return float(np.median([np.ptp(x.interval) / 2 for x in protocol.gains.values() if x.interval]))


def _is_precise(protocol: Protocol) -> bool:
    return _half_width(protocol) <= WORTH_TELLING * _error(protocol, MASKED)


def _precision(protocol: Protocol, packed: bool) -> str:
    people = f"{count(protocol.people, 'person has', 'people have')} a genuine pair"
    people += ", counting as one only those whom the file's pairs join" * packed
    if protocol.people < MIN_FOR_INTERVAL:
        return f"No. {people}, and a verdict needs {MIN_FOR_INTERVAL}."
    width, wanted = _half_width(protocol), WORTH_TELLING * _error(protocol, MASKED)
    shown = f"{people}, so only a gain of over about {100 * width:.1f} points can show"
    if not wanted:
        return f"{people}. A set with harder pairs would have errors to remove."
    if _is_precise(protocol):
        return f"Yes, to see a quarter of the errors go. {shown}. {HOLDS_ZERO}"
    needed = protocol.people * (width / wanted) ** 2  # an interval shrinks with the root of the count
    step = 10 ** (int(math.log10(needed)) - 1)
    needed = math.ceil(needed / step) * step
    return f"No. {shown}. To see a quarter of the errors go would take about {needed:,} people. {HOLDS_ZERO}"


def _listed(protocol: Protocol, names: Iterable[str]) -> str:
    return "; ".join(f"{name.removeprefix('control: ')} ({_percent(protocol, name)})" for name in names)


def _error(protocol: Protocol, row: str) -> float:
    return protocol.rows[row].figures[protocol.main] or 0


def _percent(protocol: Protocol, row: str) -> str:
    error = protocol.rows[row].figures[protocol.main]
    return "n/a" if error is None else f"{100 * error:.1f}%"
