"""The conformance run excuses only what the manual lists. The run itself is `make conformance`."""

from benchmarks.conformance.reasons import DIFFERENCES, PRIVATE, REASONS, reason_for


def test_every_reason_is_a_row_of_the_manual():
    manual = DIFFERENCES.read_text(encoding="utf-8")
    assert [each for each in REASONS if f"\n| {each} |" not in manual] == [PRIVATE]


def test_a_case_is_excused_only_for_its_own_failure():
    assert reason_for("test_tree.py::test_big_input[1]", "DID NOT RAISE") == "Precision of inputs"
    assert reason_for("test_tree.py::test_big_input[1]", "ZeroDivisionError") is None
    assert reason_for("test_tree.py::test_iris", "DID NOT RAISE") is None
