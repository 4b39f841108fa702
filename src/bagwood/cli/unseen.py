"""Telling of labels that a model has not seen: once for each column, however many blocks."""

import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from . import console


@dataclass
class UnseenLabels:
    """For each input, the rows with such a label, and the library's first warning of them."""

    counts: Counter[str] = field(default_factory=Counter)
    warned: dict[str, str] = field(default_factory=dict)

    def keep(self, message: str) -> bool:
        """Keep a warning for the end, if it is about a column with such labels."""
        for name, count in self.counts.items():
            if count and message.startswith(subject := f"Column {name!r} of X"):
                self.warned.setdefault(name, message.removeprefix(subject))
                return True
        return False

    def tell(self) -> None:
        """A warning where there are more than the training table made likely, else a note."""
        mild = []
        for name, count in (+self.counts).items():
            column = f"{name!r} ({console.counted(count, 'row')})"
            if name in self.warned:
                console.say(f"Warning: Column {column}{self.warned[name]}")
            else:
                mild.append(column)
        if mild:
            console.note(f"Labels that the model has not seen count as missing: {', '.join(mild)}.")


@contextmanager
def telling_of_unseen_labels() -> Iterator[UnseenLabels]:
    """Gather the counts and the warnings, and tell of both together at the end."""
    unseen, show = UnseenLabels(), warnings.showwarning

    def keep_or_show(message: Warning | str, *place: object) -> None:
        if not unseen.keep(str(message)):
            show(message, *place)  # type: ignore[arg-type]

    with warnings.catch_warnings():
        warnings.showwarning = keep_or_show  # type: ignore[assignment]
        yield unseen
    unseen.tell()
