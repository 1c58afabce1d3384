"""The examples in rules/docs are what they claim to be."""

import re
from pathlib import Path

import pytest
from samples import codes

import migrator
from migrator import api, catalog

WITH_CODE = [rule for rule in catalog.rules() if rule.example("Before")]


def rules(*kinds):
    chosen = [rule for rule in WITH_CODE if rule.kind in kinds]
    return [rule for rule in chosen if "main.py" in rule.example("Before")]


def each(chosen):
    return pytest.mark.parametrize("rule", chosen, ids=[rule.code for rule in chosen])


def run(runner, workspace, rule, section):
    workspace.write(rule.example(section))
    return runner.run("main.py", workspace.root, seconds=60, pin=False)


def test_every_code_in_the_source_has_a_text():
    files = [*Path(migrator.__file__).parent.rglob("*.py"), *catalog.FOLDER.parent.rglob("*.py")]
    used = {code for file in files for code in re.findall(r'"(MG\d{3})"', file.read_text(encoding="utf-8"))}
    assert used <= set(catalog.codes())


@each(catalog.rules())
def test_has_a_before_and_after(rule):
    assert re.search(r"## Before\n\n```.*## After\n\n```", rule.body, re.DOTALL)


@each(WITH_CODE)
def test_before_is_reported_and_after_is_not(rule, workspace):
    workspace.write(rule.example("Before"))
    assert rule.code in codes(select=("ALL",))
    workspace.write(rule.example("After"))
    assert rule.code not in codes(select=("ALL",))


@each(rules("convertible"))
def test_fix_gives_what_the_after_prints(rule, workspace, tf2):
    promised = run(tf2, workspace, rule, "After")
    assert promised.ok, promised.stderr
    workspace.write(rule.example("Before"))
    api.write(api.fix("."))
    converted = tf2.run("main.py", workspace.root, seconds=60)
    assert (converted.ok, converted.stdout) == (True, promised.stdout), converted.stderr


@each([rule for rule in rules("convertible", "blocker") if rule.code not in ("MG296", "MG298")])
def test_before_runs_on_tensorflow_1(rule, workspace, tf1):
    before = run(tf1, workspace, rule, "Before")
    assert before.ok, before.stderr


@each(rules("pitfall"))
def test_pitfall_is_a_real_fault(rule, workspace, tf2):
    before, after = (run(tf2, workspace, rule, section) for section in ("Before", "After"))
    assert after.ok, after.stderr
    assert not before.ok or before.stdout != after.stdout


@each(rules("advice"))
def test_advice_is_off_by_default_and_both_forms_run(rule, workspace, tf2):
    assert run(tf2, workspace, rule, "After").ok
    assert run(tf2, workspace, rule, "Before").ok
    assert rule.code not in codes()
