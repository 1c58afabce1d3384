"""Each fixture converts to its reviewed text, which prints on TensorFlow 2 what the original printed on 1.15."""

import re

import pytest
from fixture_case import FIXTURES, Fixture, all_fixtures, code_in, own_code

from migrator import api

NOT_NATIVE = re.compile(
    rb"^[^#\n]*(?:compat\.v1|tensorflow\.python|tensorflow\.contrib|(?:import|from) migrator|tf\.(?:Graph|Session)\()",
    re.MULTILINE,
)


def fixtures(*, declined):
    chosen = [fixture for fixture in all_fixtures() if fixture.declined == declined]
    return pytest.mark.parametrize("fixture", chosen, ids=[fixture.name for fixture in chosen])


def as_text(code):
    return {name: content.decode(errors="backslashreplace") for name, content in code.items()}


@fixtures(declined=False)
def test_converts_and_prints_the_same(fixture, tmp_path, tf2):
    copy = fixture.copy(tmp_path)
    result = api.write(api.fix(copy))
    assert not result.errors
    assert [program.blockers for program in result.programs if program.blockers] == []
    code = code_in(copy)
    assert as_text(own_code(copy)) == as_text(code_in(fixture.folder / "after")), "see scripts/fixtures.py refresh"
    assert [name for name, content in code.items() if NOT_NATIVE.search(content)] == []

    again = api.fix(copy)
    assert (again.changes, again.programs) == ([], ())
    assert fixture.fault(fixture.run(tf2, copy)) is None


@fixtures(declined=True)
def test_is_declined_with_a_reason(fixture, tmp_path):
    copy = fixture.copy(tmp_path)
    result = api.write(api.fix(copy))
    assert not result.errors
    left = result.having(api.Status.LEFT)
    assert left, "it converts now; see scripts/fixtures.py refresh"
    assert all(blocker.code.startswith("MG2") and blocker.message for program in left for blocker in program.blockers)
    assert api.fix(copy).changes == []


def test_a_switch_can_be_changed_after_conversion(tmp_path, tf2):
    fixture = Fixture(FIXTURES / "switches_given_to_a_model")
    script = fixture.copy(tmp_path) / "main.py"
    script.write_text(script.read_text().replace("switch=True", "switch=False"))
    api.write(api.fix(script))
    script.write_text(script.read_text().replace("switch=False", "switch=True"))
    assert fixture.fault(fixture.run(tf2, script.parent)) is None


def test_a_switch_that_the_steps_would_ignore_raises_once_it_is_changed(tmp_path, tf2):
    fixture = Fixture(FIXTURES / "part_switched_off")
    script = fixture.copy(tmp_path) / "main.py"
    api.write(api.fix(script))
    script.write_text(script.read_text().replace("Model(recurrent=False)", "Model(recurrent=True)"))
    assert "convert it again" in fixture.fault(fixture.run(tf2, script.parent))
