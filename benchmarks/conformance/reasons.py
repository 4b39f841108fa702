"""Why cases fail. A reason is `PRIVATE`, or the name of a row of docs/from-scikit-learn.md."""

import re
from pathlib import Path

DIFFERENCES = Path(__file__).parents[2] / "docs" / "from-scikit-learn.md"
PRIVATE = "Private internals"

_NO_ERROR, _NO_WARNING, _OTHER_WORDS = "DID NOT RAISE", "DID NOT WARN", "pattern did not match"

#: Under each reason, the tests and a pattern that their failure must show. So a test that comes to
#: fail in another way is not excused.
REASONS = {
    PRIVATE: {
        "test_build_pruned_tree_infinite_loop": "expected sklearn.tree._tree.Tree",
        "test_build_pruned_tree_py": "expected sklearn.tree._tree.Tree",
        "test_class_weights_forest": "no attribute '_sample_weight'",
        "test_forest_multioutput_integral_regression_target": r"assert_allclose\(oob_pred",
        "test_max_samples_consistency": "no attribute '_max_samples'",
        "test_max_samples_geq_one": "no attribute '_n_samples_bootstrap'",
        "test_metadata_routing_with_dynamic_method_selection": r"pairs: .*'outputs'",
        "test_mse_criterion_object_segfault_smoke_test": "Got <sklearn.tree._criterion",
        "test_oob_not_computed_twice": "no attribute '_set_oob_score",
        "test_random_trees_embedding_raise_error_oob": "no attribute '_set_oob_score",
        "test_validate_y_class_weight": "'n_outputs_' .* has no setter",
    },
    "`max_features` of regression forests": {
        "test_forest_regressor_oob": ">= lower_bound_r2",
        "test_regression_criterion": "Failed with max_features=None",
    },
    "`oob_score`": {
        "test_bagging_get_estimators_indices": "predict_held_out",
        "test_draw_indices_using_sample_weight": "predict_held_out",
    },
    "A bag of one class": {
        "test_draw_indices_using_sample_weight": "'DummyClassifier' object has no attribute",
    },
    "`max_samples` as a float": {
        "test_draw_indices_using_sample_weight": "== expected_integer_max_samples",
        "test_invalid_sample_weight_max_samples_bootstrap_combinations": _NO_WARNING,
    },
    "Weights with `bootstrap=False`": {"test_warning_bootstrap_sample_weight": _NO_WARNING},
    "Taken here, and refused there": {
        "test_bagging_classifier_with_missing_inputs": _NO_ERROR,
        "test_bagging_regressor_with_missing_inputs": _NO_ERROR,
        "test_classifier_error_oob_score_multiclass_multioutput": _NO_ERROR,
        "test_huge_allocations": _NO_ERROR,
        "test_max_samples_bootstrap": _NO_ERROR,
        "test_missing_value_errors": _NO_ERROR,
        "test_sample_weight_invalid": _NO_ERROR,
        "test_warm_start_with_oob_score_fails": _NO_ERROR,
    },
    "A warm start with other outputs": {"test_class_weight_errors": "but the model was fitted on"},
    "Precision of inputs": {
        "test_almost_constant_feature": r"feature_importances_\[0\] == 0",
        "test_big_input": _NO_ERROR,
    },
    "Ties between equally good splits": {
        "test_mae": r"ACTUAL: array\(\[1.086957, 1.153846, 0\. ",  # Both cuts leave 1.5.
        # With several outputs or a limit on leaves, trees have no bundles and draw otherwise.
        "test_class_weights": r"clf2.feature_importances_, clf3.feature_importances_",
        "test_importances": r"clf.feature_importances_, clf2.feature_importances_",
    },
    # If its first fit is slow, members go to other processes, where the test cannot watch them.
    "`n_jobs=None`": {
        "test_metadata_routing_with_dynamic_method_selection": r"pairs: \[\('fit', 'fit'\)\]"
    },
    "Threads": {"test_backend_respected": "ba.count > 0"},
    "`estimators_` of a forest": {"test_estimators_samples": r"assert_allclose\(orig_tree_values"},
    "Numbers of nodes": {
        "test_distribution": '== "0,1/0,0/--0,2/--"',
        "test_random_trees_embedding_feature_names_out": r"assert_array_equal\(expected_names",
    },
    "Gaps in extra trees": {
        "test_random_splitter_missing_values_uses_non_missing_min_max": r"isfinite\(threshold",
    },
    '`criterion="friedman_mse"`': {"test_friedman_mse_deprecation": _NO_WARNING},
    "Errors": {
        "test_class_weight_errors": _OTHER_WORDS,
        "test_error": _OTHER_WORDS,
        "test_forest_y_sparse": _OTHER_WORDS,
        "test_min_sample_split_1_error": _OTHER_WORDS,
        "test_no_sparse_y_support": "ValueError: A sparse y is not supported",
        "test_poisson_y_positive_check": _OTHER_WORDS,
    },
}


def reason_for(case, error):
    """Why this case fails with this traceback; None if no listed reason explains it."""
    test, manual = case.split("::")[-1].partition("[")[0], DIFFERENCES.read_text(encoding="utf-8")
    for reason, patterns in REASONS.items():
        listed = reason == PRIVATE or f"\n| {reason} |" in manual
        if listed and test in patterns and re.search(patterns[test], error):
            return reason
    return None
