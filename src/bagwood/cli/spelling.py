"""The library's advice, respelt for someone who has options and no Python."""

import re

# Whole phrases, or names too odd to be a user's: columns and labels must come through unchanged.
_RESPELLINGS = {
    r"\baggregate='(\w+)'": r"--aggregate \1",
    r"\bsampler='(\w+)'": r"--sampler \1",
    r"For numbers, use 'median'": "For numbers, use --aggregate median",
    r"(--aggregate \w+), or '(\w+)'": r"\1, or --aggregate \2",
    r"\bprune='cv'": "--prune",
    r"Give a label for each row: sampler=.*": "Choose another --sampler.",
    r"oob_score='auto' and a sampler that leaves rows out, such as bootstrap=True": (
        "a sampler that leaves rows out, such as --sampler bootstrap"
    ),
    r", or oob_score was off": "",
    r"use the block sampler": "use --block N",
    r"Use shorter blocks": "Lower --block",
    r"\bfit with groups\b": "fit with --groups COLUMN",
    r"^groups holds": "--groups holds",
    r"or leave groups out": "or leave --groups out",
    r"max_features=(\d+) is more than X has \(n_features=(\d+)\).*": (
        r"--max-features \1 is more than the \2 inputs. Lower it."
    ),
    r"m \(max_samples\)|\bm, or max_samples\b": "--m",
    r"([Ll]ower|or) max_samples\b": r"\1 --m",
    r"([Ll]ower|[Rr]aise) n_estimators\b": r"\1 --trees",
    r"raise min_samples_leaf\b": "raise --min-leaf",
    r"^Every sample_weight\b": "Every weight",
}


def with_options(text: str) -> str:
    """A message of the library, naming options in place of parameters."""
    for pattern, respelt in _RESPELLINGS.items():
        text = re.sub(pattern, respelt, text)
    return text
