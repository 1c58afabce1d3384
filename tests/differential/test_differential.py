"""Generated programs print the same after `fix` as before."""

import os
import sys

import pytest
from fixture_case import FIXTURES, Fixture

from differential import refactored
from differential.compare import GENERATORS, compare
from differential.outcomes import Verdict
from migrator.verify.runner import Runner


@pytest.fixture(scope="module")
def old():
    with Runner(os.environ.get("MIGRATOR_TF1_PYTHON", sys.executable)) as runner:
        yield runner


@pytest.mark.parametrize("generate", GENERATORS.values(), ids=list(GENERATORS))
def test_each_seed_gives_its_own_program_every_time(generate):
    programs = [generate(seed) for seed in range(200)]
    assert programs == [generate(seed) for seed in range(200)]
    assert len({str(program) for program in programs}) == 200


@pytest.mark.parametrize("seed", range(20))
def test_a_generated_program_keeps_its_numbers(seed, tmp_path, old, tf2):
    outcome = compare(GENERATORS["graphs"](seed), tmp_path.resolve(), old, tf2)
    assert outcome.verdict is Verdict.SAME, outcome.detail


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("kind", ["bookkeeping", "driving", "inputs", "scopes", "state"])
def test_python_around_the_graph_does_what_it_did(kind, seed, tmp_path, old, tf2):
    if kind in ("scopes", "state") and not old.version.startswith("1."):
        pytest.skip("tf.layers needs TensorFlow 1.15")
    outcome = compare(GENERATORS[kind](seed), tmp_path.resolve(), old, tf2)
    assert outcome.verdict is Verdict.SAME, outcome.detail


# Most mutations leave a program that fails on TensorFlow 1. These two don't.
@pytest.mark.parametrize(
    ("kind", "seed"),
    [*(("refactored", seed) for seed in range(4)), ("mutated", 2), ("mutated", 6), ("respelled", 0), ("respelled", 1)],
)
def test_a_changed_fixture_keeps_its_numbers(kind, seed, tmp_path, old, tf2):
    if not old.version.startswith("1."):
        pytest.skip("the fixtures need TensorFlow 1.15")
    fixture = Fixture(FIXTURES / "helper_needs_an_input_of_one_mode")
    outcome = refactored.compare(seed, kind, tmp_path.resolve(), old, tf2, fixture)
    assert outcome.verdict is Verdict.SAME, outcome.detail
