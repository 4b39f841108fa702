"""Labels that were typed in more than one way."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from .names import fold

_MOST_LEVELS = 200  # beyond this, texts that differ in case are more likely codes than slips


def usual_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """The commonest spelling of each word that is also typed another way, as Good, good and GOOD.

    Case is left to carry meaning in short codes (Aa, AA) and where it is irregular (hid, hId).
    """
    if len(counts) > _MOST_LEVELS:
        return {}
    groups = defaultdict(list)
    for label in counts:
        regular = label in (label.lower(), label.upper(), label.title(), label.capitalize())
        if regular and (len(fold(label)) > 2 or fold(label) == "no"):
            groups[fold(label)].append(label)
    return {
        label: usual
        for group in groups.values()
        for usual in [max(group, key=counts.__getitem__)]
        for label in group
        if label != usual
    }


def known_spellings(labels: Collection[str], known: Collection[str]) -> dict[str, str]:
    """For each label that is not known as it stands, the one known label that it can mean."""
    unknown = set(labels).difference(known)
    groups = defaultdict(list)
    for label in known if unknown else ():
        groups[fold(label)].append(label)
    return {label: groups[fold(label)][0] for label in unknown if len(groups[fold(label)]) == 1}
