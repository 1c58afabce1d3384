"""Arranges the code of a model and the code that runs it as a script, as functions or as a class.

With `@`, a name becomes an attribute where the model is a class.
"""

import random
from textwrap import indent

from differential.programs import file_text

SESSION = "with tf.Session() as sess:"


def laid_out(draw: random.Random, header: str, helpers: str, model: str, driver: str) -> dict[str, str]:
    """The files of the program, by name. `driver` has a session called `sess`."""
    made = _under("class Model:", _under("def __init__(self):", model.replace("@", "self.")))
    plain = f"{model}\n{_under(SESSION, driver)}".replace("@", "")
    match draw.choice(["script", "main", "object", "function", "method", "owner"]):
        case "script":
            definitions, main = "", plain
        case "main":
            definitions, main = "", f"{_under('def main():', plain)}\n\n\nmain()"
        case "object":
            definitions, main = made, f"net = Model()\n{_under(SESSION, driver.replace('@', 'net.'))}"
        case "function":
            definitions = f"{made}\n\n\n{_under('def drive(sess, model):', driver.replace('@', 'model.'))}"
            main = f"net = Model()\n{_under(SESSION, 'drive(sess, net)')}"
        case "method":
            definitions = f"{made}\n\n{indent(_under('def drive(self, sess):', driver.replace('@', 'self.')), '    ')}"
            main = f"net = Model()\n{_under(SESSION, 'net.drive(sess)')}"
        case _:
            method = _under("def drive(self):", f"sess = self.sess\n{driver.replace('@', 'self.')}")
            definitions, main = (
                f"{made}\n        self.sess = tf.Session()\n\n{indent(method, '    ')}",
                "Model().drive()",
            )
    if definitions and draw.random() < 0.3:
        return {
            "network.py": file_text(header, helpers, definitions),
            "main.py": file_text(f"{header}\nfrom network import *", main),
        }
    return {"main.py": file_text(header, helpers, definitions, main)}


def _under(head: str, body: str) -> str:
    return f"{head}\n{indent(body, '    ')}"
