"""Small programs that the tests of everything around the converter share."""

import json

from migrator import api

SESSION = """\
import tensorflow as tf

# Deux façons
total = tf.add(1.5, 2.0)
with tf.Session() as sess:
    print(sess.run(total))
"""

BLOCKED = """\
import tensorflow as tf

exec("total = tf.add(1.5, 2.0)")
with tf.Session() as sess:
    print(sess.run(eval("total")))
"""

NATIVE = "import tensorflow as tf\n\nprint(tf.add(1.5, 2.0).numpy())\n"

TWO_MODULES = {
    "network.py": "import tensorflow as tf\n\n\ndef build():\n    return tf.log(tf.constant(2.0))\n",
    "train.py": SESSION.replace("tf.add(1.5, 2.0)", "network.build()").replace("as tf\n", "as tf\nimport network\n"),
}


def notebook(*cells, **dump):
    """Cells that start with `md:` are markdown."""

    def cell(text):
        if text.startswith("md:"):
            return {"cell_type": "markdown", "metadata": {}, "source": [text[3:]]}
        outputs = [{"name": "stdout", "output_type": "stream", "text": ["3.5\n"]}]
        return {"cell_type": "code", "metadata": {"source": "x"}, "outputs": outputs, "source": text.splitlines(True)}

    document = {"cells": list(map(cell, cells)), "metadata": {"scale": 1.0}, "nbformat": 4, "nbformat_minor": 2}
    return json.dumps(document, **{"indent": 1, "ensure_ascii": False} | dump).encode()


def codes(*paths, **settings):
    return {diagnostic.code for diagnostic in api.check(paths or ".", api.Settings(**settings)).diagnostics}


def reported(*paths, **settings):
    """The names of the files with findings."""
    return {diagnostic.path.name for diagnostic in api.check(paths or ".", api.Settings(**settings)).diagnostics}


def fix(*paths, **options):
    return api.write(api.fix(paths or ".", **options))
