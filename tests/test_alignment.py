"""Continuation lines follow a bracket that an edit moves, and are left alone otherwise."""

import pytest

from migrator.edits.alignment import realigned

CASES = {
    "under the bracket": (
        ["w = tf.get_variable('w',", "                    shape=[2])"],
        ["w = get_variable('w',", "                 shape=[2])"],
    ),
    "inner brackets move too": (
        ["w = tf.get_variable('w',", "                    shape=[2,", "                           3])"],
        ["w = get_variable('w',", "                 shape=[2,", "                        3])"],
    ),
    "brackets in strings and comments": (
        ["w = tf.get_variable('(',  # )", "                    shape=[2])", "    "],
        ["w = get_variable('(',  # )", "                 shape=[2])", "    "],
    ),
    "hanging indent": (
        ["w = tf.get_variable(", "    'w')"],
        ["w = get_variable(", "    'w')"],
    ),
    "never aligned": (
        ["w = tf.get_variable('w',", "             shape=[2])"],
        ["w = get_variable('w',", "             shape=[2])"],
    ),
    "tabs": (
        ["w = tf.get_variable('w',", "\t\t\t\t\tshape=[2])"],
        ["w = get_variable('w',", "\t\t\t\t\tshape=[2])"],
    ),
}


@pytest.mark.parametrize(("before", "after"), CASES.values(), ids=CASES)
def test_after_a_rename(before, after):
    renamed = "\n".join(before).replace("tf.get_variable", "get_variable")
    assert realigned(renamed, before).split("\n") == after
