"""A blocker in code that nothing names says so."""

import pytest

from migrator import api

PROGRAM = """\
import tensorflow as tf

def operations():
    return tf.get_default_graph().get_operations()

def describe():
    print(operations())

class Tools:
    def listing(self):
        describe()

x = tf.placeholder(tf.float32, [])
with tf.Session() as sess:
    print(sess.run(x + 1, {{x: 1}}))
{use}
"""


@pytest.mark.parametrize(
    ("use", "is_unused"),
    [("", True), ("Tools()", True), ("Tools().listing()", False), ("describe()", False), ("HOOK = 'describe'", False)],
)
def test_advice_to_delete(workspace, use, is_unused):
    workspace.write({"main.py": PROGRAM.format(use=use)})
    (program,) = api.check(workspace.root).programs
    (blocker,) = program.blockers
    assert blocker.code == "MG203"
    assert ("names `operations`; if it is unused, delete it" in blocker.advice) == is_unused
