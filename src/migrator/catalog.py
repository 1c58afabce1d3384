"""The rule texts in rules/docs: the one source of `rules`, `explain`, the reference and the rules' example tests."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path

import migrator.rules
from migrator.errors import UsageError

FOLDER = Path(migrator.rules.__file__).parent / "docs"
KINDS = {"1": "convertible", "2": "blocker", "3": "pitfall", "4": "advice", "9": "error"}


@dataclass(frozen=True)
class Rule:
    """`body` is Markdown: an explanation, then the sections Before and After."""

    code: str
    title: str
    body: str

    @property
    def kind(self) -> str:
        return KINDS[self.code[2]]

    @property
    def summary(self) -> str:
        return " ".join(self.body.partition("\n\n")[0].split())

    def example(self, section: str) -> dict[str, str]:
        """The files of a section. A block is main.py unless its first line is a comment that names it."""
        text = self.body.partition(f"## {section}\n")[2].partition("\n## ")[0]
        blocks = re.findall(r"^```(?:python|ini)\n(?:# (\S+\.(?:py|txt))\n)?(.*?)^```", text, re.MULTILINE | re.DOTALL)
        return {name or "main.py": code for name, code in blocks}


@functools.cache
def codes() -> tuple[str, ...]:
    return tuple(sorted(path.stem for path in FOLDER.glob("MG*.md")))


@functools.cache
def rule(code: str) -> Rule:
    code = code.upper()
    if code not in codes():
        raise UsageError(f"unknown rule `{code}`; `migrator rules` lists them")
    heading, _, body = (FOLDER / f"{code}.md").read_text(encoding="utf-8").partition("\n")
    return Rule(code, heading.removeprefix("# "), body.strip())


def rules() -> list[Rule]:
    return [rule(code) for code in codes()]
