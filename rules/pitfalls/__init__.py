"""Mistakes in code that was ported by hand. Each rule is one module, with CODE, TRIGGER, ADVICE and `find`.

A module's text must contain TRIGGER, a regular expression, before the rule is shown its tree.
"""

import re
from collections.abc import Callable, Sequence

from migrator.findings import Finding
from migrator.project.module import Module
from migrator.rules.pitfalls import (
    csv_defaults,
    graph_code_while_eager,
    int64_pixels,
    keep_prob_as_rate,
    numpy_in_function,
    ops_on_keras_tensors,
    parse_before_batch,
    rebuilt_iterator,
    shuffle_zero,
    variable_in_function,
)
from migrator.rules.pitfalls.view import View

RULES = (
    graph_code_while_eager,
    rebuilt_iterator,
    shuffle_zero,
    csv_defaults,
    ops_on_keras_tensors,
    numpy_in_function,
    variable_in_function,
    keep_prob_as_rate,
    int64_pixels,
    parse_before_batch,
)


def find(modules: Sequence[Module], enabled: Callable[[str], bool], *, tensorflow1: bool) -> list[Finding]:
    """`modules` import each other; `tensorflow1` says that the converter found a TensorFlow 1 program among them."""
    rules = [rule for rule in RULES if enabled(rule.CODE)]
    findings: list[Finding] = []
    for module in modules:
        view = View(module, modules, ported=not tensorflow1 or "compat.v1" in module.text)
        for rule in rules:
            if re.search(rule.TRIGGER, module.text):
                findings += (view.finding(node, rule.CODE, message, rule.ADVICE) for node, message in rule.find(view))
    return findings
