"""Long lists of names are wrapped; the author's own long lines are not."""

import ast

import pytest

from migrator.edits.wrapping import wrapped

NAMES = ", ".join(f"placeholder_{index}" for index in range(12))


@pytest.mark.parametrize(
    "code",
    [
        f"@step_method(lambda self: [{NAMES}])\ndef step():\n    pass\n",
        f"def step({NAMES}):\n    return {NAMES}\n",
        f"{NAMES} = compute({NAMES})\n",
    ],
)
def test_a_generated_line_is_wrapped_and_means_the_same(code):
    result = wrapped(code, "", "    ")
    assert max(map(len, result.splitlines())) <= 100
    assert ast.dump(ast.parse(result)) == ast.dump(ast.parse(code))


def test_a_line_that_was_long_before_stays_on_one_line():
    before, after = f"def train_for_an_epoch({NAMES}, sess):\n", f"def train_for_an_epoch({NAMES}):\n"
    assert wrapped(after, before, "    ") == after
