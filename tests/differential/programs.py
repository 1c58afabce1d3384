"""Makes a TensorFlow 1 program from a seed: a graph, runs of it that have no races, and a layout for the code."""

import random
import re
from textwrap import indent

from differential.graphs import WIDTH, Graph, Role, Shape, Value, upstream

IMPORT = "import tensorflow as tf"
HEADER = f"import numpy as np\n{IMPORT}\n\nrng = np.random.RandomState(0)"
SHOW = """def show(label, result):
    if isinstance(result, dict):
        result = [result[key] for key in sorted(result)]
    if isinstance(result, (list, tuple)):
        for item in result:
            show(label, item)
    elif result is None:
        print(label, None)
    else:
        print(label, result.dtype, np.shape(result), *['%.4f' % item for item in np.ravel(result)])"""
INITIALIZE = "sess.run(tf.global_variables_initializer())"


class Runs:
    """Draws the statements that run a graph."""

    def __init__(self, draw: random.Random, graph: Graph, has_default_session: bool) -> None:
        self._draw, self._graph, self._has_default_session = draw, graph, has_default_session
        self.lines = [INITIALIZE]
        for index in range(draw.randint(2, 5)):
            if draw.random() < 0.5:
                self.lines += self._run(f"'run {index}:'")
                continue
            label = f"'loop {index}, %d:' % step"
            body = self._run(label)
            if draw.random() < 0.5:
                body += ["if step % 2 == 0:", *_indented(self._run(label))]
            self.lines += [f"for step in range({draw.randint(2, 4)}):", *_indented(body)]
            if draw.random() < 0.15:
                self.lines.append(INITIALIZE)
        self.lines.append(f"show('end:', sess.run([{', '.join(map(str, graph.having(Role.VARIABLE)))}]))")

    def _fetches(self) -> list[Value]:
        """At most one effect, and beside it only values that are the same before and after it, or must precede it."""
        graph, draw = self._graph, self._draw
        effects, safe = graph.having(Role.UPDATE, Role.TRAINING), graph.having(Role.TENSOR, Role.VARIABLE)
        if not effects or draw.random() < 0.35:
            return draw.sample(safe, min(len(safe), draw.randint(1, 3)))
        effect = draw.choice(effects)
        if effect.role is Role.TRAINING:
            safe = [value for value in safe if value is effect.parents[0]]
        else:
            safe = [value for value in safe if not set(effect.writes) & set(upstream([value]))]
        fetches = [effect, *draw.sample(safe, min(len(safe), draw.randint(0, 2)))]
        draw.shuffle(fetches)
        return fetches

    def _feeds(self, fetches: list[Value]) -> list[tuple[Value, str]]:
        draw, between, rows = self._draw, None, self._draw.randint(1, 4)
        if all(value.role is not Role.TRAINING for value in fetches) and draw.random() < 0.1:
            inner = [value for value in self._graph.having(Role.TENSOR) if value.shape is Shape.ROWS]
            inner = [value for value in inner if value in upstream(fetches) and value not in fetches]
            between = draw.choice(inner) if inner else None
        needed = upstream(fetches)
        fed = [value for value in self._graph.having(Role.INPUT) if value in needed or draw.random() < 0.15]
        fed += [value for value in self._graph.having(Role.OPTIONAL_INPUT) if draw.random() < 0.4]
        fed += [between] if between else []
        draw.shuffle(fed)
        arrays = [f"rng.randn({rows}, {WIDTH})", f"rng.rand({rows}, {WIDTH}).tolist()"]
        arrays.append(f"rng.randint(3, size=({rows}, {WIDTH}))")
        return [(value, draw.choice(arrays if value.shape is Shape.ROWS else ["1", "rng.rand()"])) for value in fed]

    def _run(self, label: str) -> list[str]:
        draw, fetches = self._draw, self._fetches()
        feeds, names, lines = self._feeds(fetches), [str(value) for value in fetches], []
        feed = "{" + ", ".join(f"{value}: {text}" for value, text in feeds) + "}" if feeds else ""
        if feed and draw.random() < 0.3:
            lines, feed = [f"feed = {feed}"], "feed"
            if draw.random() < 0.4:
                lines = ["feed = {}", *(f"feed[{value}] = {text}" for value, text in feeds)]
        rest = feed and draw.choice([", ", ", feed_dict="]) + feed
        if len(fetches) == 1:
            (only,) = fetches
            if only.role is Role.TRAINING:
                runs_itself = self._has_default_session and draw.random() < 0.4
                return [*lines, f"{only}.run({feed})" if runs_itself else f"sess.run({only}{rest})"]
            forms = [f"sess.run({only}{rest})"] * 2
            if only.role is Role.TENSOR:
                forms.append(f"sess.run(tf.reduce_sum({only}) + 1{rest})")
                arguments = feed if self._has_default_session else f"{feed or None}, sess"
                forms.append(f"{only}.eval({arguments})")
            return [*lines, f"show({label}, {draw.choice(forms)})"]
        if draw.random() < 0.4:
            targets = ["_" if value.role is Role.TRAINING else f"{value.name}_value" for value in fetches]
            lines.append(f"{', '.join(targets)} = sess.run([{', '.join(names)}]{rest})")
            return [*lines, f"show({label}, [{', '.join(target for target in targets if target != '_')}])"]
        structures = [
            f"[{', '.join(names)}]",
            f"({names[0]}, [{', '.join(names[1:])}])",
            "{" + ", ".join(f"'{value.name}': {value}" for value in fetches) + "}",
        ]
        return [*lines, f"show({label}, sess.run({draw.choice(structures)}{rest}))"]


def generate(seed: int) -> dict[str, str]:
    """The files of a program, by name. It starts at main.py."""
    draw = random.Random(seed)
    graph = Graph(draw)
    opening = draw.choice(["with tf.Session() as sess:", "sess = tf.Session()", "sess = tf.InteractiveSession()"])
    runs = Runs(draw, graph, has_default_session=opening != "sess = tf.Session()").lines
    session = [opening, *_indented(runs)] if opening.endswith(":") else [opening, *runs, "sess.close()"]
    build = _spelled(graph.lines, r"\1")
    match draw.choice(["script", "script", "function", "tuple", "dict", "class", "methods"]):
        case "script":
            model, main = [], [*build, "", *_spelled(session, r"\1")]
        case "function":
            model, main = [], ["def main():", *_indented(build + _spelled(session, r"\1")), "", "", "main()"]
        case "tuple":
            names = ", ".join(graph.named)
            model = ["def build():", *_indented([*build, f"return {names}"])]
            main = [f"{names} = build()", *_spelled(session, r"\1")]
        case "dict":
            entries = ", ".join(f"{name}={name}" for name in graph.named)
            model = ["def build():", *_indented([*build, f"return dict({entries})"])]
            main = ["net = build()", *_spelled(session, r"net['\1']")]
        case layout:
            model = ["class Model(object):", *_method("__init__(self)", graph.lines)]
            main = ["model = Model()", *_spelled(session, r"model.\1")]
            if layout == "methods":
                model += ["", *_method("exercise(self, sess, show)", runs)]
                call = "model.exercise(sess, show)"
                main = ["model = Model()", opening, indent(call, "    " * opening.endswith(":"))]
    definitions = [*graph.helpers.values(), "\n".join(model)]
    if model and draw.random() < 0.4:
        imported = "Model" if model[0].startswith("class") else "build"
        header = HEADER.replace(IMPORT, f"{IMPORT}\nfrom network import {imported}")
        return {"network.py": file_text(HEADER, *definitions), "main.py": file_text(header, SHOW, "\n".join(main))}
    return {"main.py": file_text(HEADER, SHOW, *definitions, "\n".join(main))}


def _indented(lines: list[str]) -> list[str]:
    return [indent(line, "    ") for line in lines]


def _spelled(lines: list[str], spelling: str) -> list[str]:
    return [re.sub(r"@(\w+)", spelling, line) for line in lines]


def _method(signature: str, lines: list[str]) -> list[str]:
    return _indented([f"def {signature}:", *_indented(_spelled(lines, r"self.\1"))])


def file_text(*parts: str) -> str:
    return "\n\n\n".join(filter(None, parts)) + "\n"
