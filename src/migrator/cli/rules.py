"""`migrator rules` and `migrator explain`."""

import sys
from typing import Annotated

import typer

from migrator import catalog
from migrator.cli.terminal import emit, paint_for


def rules() -> None:
    """List the rules."""
    paint = paint_for(sys.stdout)
    emit(
        f"{paint(rule.code, 'red')}  {rule.kind:<11}  {rule.title}{' (off by default)' * (rule.kind == 'advice')}"
        for rule in catalog.rules()
    )


def explain(code: Annotated[str, typer.Argument(metavar="CODE", help="A rule's code, such as MG101.")]) -> None:
    """Explain a rule, with a before and after."""
    rule = catalog.rule(code)
    page = f"# {rule.code}: {rule.title}\n\n{rule.body}"
    if paint_for(sys.stdout).enabled:
        from rich.console import Console
        from rich.markdown import Markdown

        Console().print(Markdown(page))
    else:
        emit([page])
