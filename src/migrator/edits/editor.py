"""Edits whole statements: removes, inserts, moves and unwraps them, together with their comments."""

import ast
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

from migrator.analysis.syntax import BLOCK_HOLDERS, FUNCTIONS, blocks_of, has_call, last_word
from migrator.edits import lists
from migrator.edits.alignment import realigned
from migrator.edits.lists import ListChange, Listing
from migrator.edits.spans import STRING_BREAK, Spans, Text, resolve
from migrator.project.magics import MASK
from migrator.project.module import CELL_MARKER, Module
from migrator.project.trees import children, functions_in, nodes_under, parents_in

# Marks on lines of their own: a statement was here, or one or two blank lines belong here.
GAP, BLANK, TWO_BLANKS = "\ue001", "\ue002", "\ue003"
SPACING = re.compile(f"^(?:[ \\t]*\\n)*(?:[ \\t]*[{GAP}{BLANK}{TWO_BLANKS}]\\n(?:[ \\t]*\\n)*)+", re.MULTILINE)
FIXED_COMMENT = re.compile(rf"#!|#.*coding[:=]|{CELL_MARKER}|{MASK.pattern}")
BANNER = re.compile(r"#\s*%%|# In\[|#\s*[-=#*~_]{4}")
ABOUT_SESSIONS = re.compile(r"\bsess|launch|세션|会话|會話|セッション", re.IGNORECASE)


def indent(text: str, prefix: str) -> str:
    return "\n".join(prefix + line if line.strip() else line for line in text.split("\n"))


def dedent(text: str, prefix: str) -> str:
    return "\n".join(line.removeprefix(prefix) for line in text.split("\n"))


@dataclass
class Change:
    before: list[Text] = field(default_factory=list)
    after: list[Text] = field(default_factory=list)
    removed: bool = False
    moved: bool = False
    unwrapped: bool = False
    keeps_comments_above: bool = False


UNCHANGED = Change()


class Editor(Spans):
    """Inserted text starts at column 0 and has no final newline; the editor indents it to fit."""

    def __init__(self, module: Module) -> None:
        super().__init__(module)
        self.changes: dict[ast.stmt, Change] = {}
        self.list_changes: dict[Listing, ListChange] = {}
        self.rewritten: set[ast.stmt] = set()
        self._with_banners: set[ast.stmt] = set()
        self._must_own: list[ast.stmt] = []

    @cached_property
    def step(self) -> str:
        """The file's own unit of indentation."""
        compound = (s for s in self.module.tree.body if blocks_of(s) and blocks_of(s)[0][0].lineno > s.lineno)
        found = Counter(self.indentation(blocks_of(statement)[0][0]) for statement in compound)
        return (found.most_common(1)[0][0] if found else "") or "    "

    @cached_property
    def quote(self) -> str:
        return '"' if self.text.count('"') > self.text.count("'") else "'"

    def change(self, statement: ast.stmt) -> Change:
        return self.changes.get(statement) or self.changes.setdefault(statement, Change())

    def remove(self, statement: ast.stmt, *, moved: bool = False) -> None:
        change = self.change(statement)
        change.removed, change.moved = True, change.moved or moved

    def move_banners(self, together: Sequence[ast.stmt]) -> None:
        """A banner heads more than one statement, so it stays, unless code that moves as one runs across banners."""
        if any(BANNER.match(self.source_lines[self._comment_line(each) - 2].strip()) for each in together[1:]):
            self._with_banners.update(together)

    def drop(self, listing: Listing, member: ast.AST) -> None:
        self.list_changes.setdefault(listing, ListChange()).dropped.add(member)

    def append(self, listing: Listing, text: Text) -> None:
        self.list_changes.setdefault(listing, ListChange()).added.append(text)

    def rename_attribute(self, attribute: ast.Attribute, name: str) -> None:
        end = self.span(attribute)[1]
        self.replace_span(end - len(attribute.attr), end, name)

    def require_own_lines(self, statement: ast.stmt) -> None:
        self._must_own.append(statement)

    def indentation(self, statement: ast.AST) -> str:
        line: str = self.source_lines[vars(statement)["lineno"] - 1]
        return line[: len(line) - len(line.lstrip())]

    def owns_lines(self, statement: ast.stmt) -> bool:
        start, end = self.span(statement)
        before = self.text[self.line_starts[statement.lineno - 1] : start]
        after = self.text[end : self.text.index("\n", end)].strip().removeprefix(";").strip()
        return not before.strip() and (not after or after.startswith("#"))

    def _first_line(self, statement: ast.stmt) -> int:
        first: ast.stmt | ast.expr = (getattr(statement, "decorator_list", None) or [statement])[0]
        return first.lineno

    def _comment_line(self, statement: ast.stmt) -> int:
        """The first of the comment lines that stand directly above a statement."""
        line = self._first_line(statement)
        while (
            line > 1
            and (above := self.source_lines[line - 2].strip()).startswith("#")
            and not FIXED_COMMENT.match(above)
            and (statement in self._with_banners or not BANNER.match(above))
        ):
            if self.text[self.line_starts[line - 1] - 1] == STRING_BREAK or above.endswith(('"""', "'''")):
                break
            line -= 1
        return line

    def _line_end(self, statement: ast.stmt) -> int:
        return self.line_starts[statement.end_lineno or statement.lineno]

    def moved_text(self, statement: ast.stmt, code: str | None = None) -> str:
        """A statement as it is now, with its comments, ready to be put somewhere else."""
        comments = self.text[
            self.line_starts[self._comment_line(statement) - 1] : self.line_starts[statement.lineno - 1]
        ]
        trailing = self.text[self.span(statement)[1] : self._line_end(statement) - 1].replace(";", "", 1)
        prefix = self.indentation(statement)
        text = comments + prefix + (self.render(statement) if code is None else code) + trailing * ("#" in trailing)
        return dedent(text, prefix)

    def comment_count(self, statement: ast.stmt) -> int:
        """How many comment lines would move with a statement."""
        return self._first_line(statement) - self._comment_line(statement)

    def follows_blank(self, statement: ast.stmt, earlier: ast.stmt | None) -> bool:
        """Whether a blank line stands above a statement, or anywhere between it and an earlier one."""
        line = self._comment_line(statement)
        end = (earlier.end_lineno or line) if earlier else line
        start = end if end < line else line - 2
        return line > 1 and not all(map(str.strip, self.source_lines[start : line - 1]))

    def is_top_level(self, statement: ast.stmt) -> bool:
        """Whether a statement will stand at the left margin."""
        parent = parents_in(self.module.tree)[statement]
        if not isinstance(parent, ast.stmt):
            return isinstance(parent, ast.Module)
        return parent in self.changes and self.changes[parent].unwrapped and self.is_top_level(parent)

    def is_void(self, statement: ast.stmt) -> bool:
        """Whether nothing at all will stand in the statement's place."""
        change = self.changes.get(statement)
        if change is None or change.before or change.after:
            return False
        return change.removed or (change.unwrapped and all(map(self.is_void, blocks_of(statement)[0])))

    def clear_empty_blocks(self, statement: ast.AST) -> None:
        """Removes the compound statements that edits have emptied, innermost first."""
        blocks = blocks_of(statement)
        for inner in [inner for block in blocks for inner in block if type(inner) in BLOCK_HOLDERS]:
            self.clear_empty_blocks(inner)
        empty = [block for block in blocks if all(map(self.is_void, block))]
        if (
            not empty
            or statement in self.rewritten
            or not isinstance(statement, ast.stmt)
            or isinstance(statement, (*FUNCTIONS, ast.ClassDef))
        ):
            return
        header = [node for node in children(statement) if isinstance(node, ast.expr)]
        if len(empty) == len(blocks) and not any(map(has_call, header)) and not isinstance(statement, ast.While):
            if not any(
                item.optional_vars and self._is_read_later(item.optional_vars, statement)
                for item in getattr(statement, "items", ())
            ):
                self.remove(statement)
        elif isinstance(statement, ast.Try) and not statement.handlers and statement.finalbody in empty:
            self.change(statement).unwrapped = True

    def _is_read_later(self, target: ast.expr, statement: ast.stmt) -> bool:
        name, unwrapped = ast.unparse(target), statement in self.changes and self.changes[statement].unwrapped
        return (
            not unwrapped
            and name != "scope"
            and re.search(rf"\b{re.escape(name)}\b", self.text[self._line_end(statement) :]) is not None
        )

    def _fill_empty_blocks(self) -> None:
        nested = [changed for changed in self.changes if changed.col_offset and self.is_void(changed)]
        parents = parents_in(self.module.tree) if nested else {}
        around = [parents[changed] for changed in nested]
        around = [parents[node] if isinstance(node, ast.ExceptHandler | ast.match_case) else node for node in around]
        for statement in dict.fromkeys(around):
            if not isinstance(statement, ast.stmt) or statement in self.rewritten:
                continue
            for index, block in enumerate(blocks_of(statement)):
                if not all(map(self.is_void, block)) or (index == 0 and self.change(statement).unwrapped):
                    continue
                clause = self._clause_line(block)
                if block in (getattr(statement, "orelse", None), getattr(statement, "finalbody", None)):
                    start = self.line_starts[
                        (block[0].lineno if self.original(block[0]).startswith("elif") else clause) - 1
                    ]
                    self.replace_span(start, self._line_end(block[-1]), "")
                else:
                    self.change(block[0]).before.append("pass")

    def _clause_line(self, block: list[ast.stmt]) -> int:
        """The last line of the header above a block."""
        line = self._first_line(block[0]) - 1
        while not self.source_lines[line - 1].strip() or self.source_lines[line - 1].lstrip().startswith("#"):
            line -= 1
        return line

    @cached_property
    def _void_lines(self) -> set[int]:
        return {statement.lineno for statement in self.changes if self.is_void(statement)}

    def _statement_text(self, statement: ast.stmt, change: Change, start: int) -> str:
        prefix, code_start, end = (
            self.indentation(statement),
            self.line_starts[self._first_line(statement) - 1],
            self._line_end(statement),
        )
        comments = self.text[start:code_start]
        if change.removed or change.unwrapped:
            following = self.source_lines[statement.end_lineno or 0].strip() if end < len(self.text) else ""
            heads_more = (
                following and not following.startswith("#") and self.text.startswith(prefix + following[0], end)
            )
            heads_more = heads_more and (statement.end_lineno or 0) + 1 not in self._void_lines
            stays = (
                not change.moved and (heads_more or change.after) and not _explains(comments, statement)
                if change.removed
                else not ABOUT_SESSIONS.search(comments)
            )
            body = (comments if stays else "") + GAP + "\n"
        else:
            body = comments + self.render_span(code_start, end)
        if change.unwrapped and not change.removed:
            block = blocks_of(statement)[0]
            inner = self.render_span(self.line_starts[self._clause_line(block)], self._line_end(block[-1]))
            inner_prefix = self.indentation(block[0])
            body += "".join(
                prefix + line.removeprefix(inner_prefix) if line.startswith(inner_prefix) and line.strip() else line
                for line in re.findall(r"[^\n]*\n", inner)
            )
        before, after = (
            "".join(indent(resolve(text), prefix) + "\n" for text in texts) for texts in (change.before, change.after)
        )
        if change.keeps_comments_above:
            return comments + before + body.removeprefix(comments) + after
        return before + body + after

    def _dedent_docstrings(self) -> None:
        """The lines of a docstring follow its function out of a block that is unwrapped."""
        unwrapped = [statement for statement, change in self.changes.items() if change.unwrapped]
        for function in functions_in(self.module.tree) if unwrapped and "__doc__" not in self.text else ():
            around = [block for block in unwrapped if block.lineno < function.lineno <= (block.end_lineno or 0)]
            width = sum(blocks_of(block)[0][0].col_offset - block.col_offset for block in around)
            if width > 0 and ast.get_docstring(function):
                margin = STRING_BREAK + self.indentation(function)[:width]
                self.replace(function.body[0], partial(self._dedented_string, function.body[0], margin))

    def _dedented_string(self, statement: ast.stmt, margin: str) -> str:
        return self.render(statement).replace(margin, STRING_BREAK)

    def _seal_lists(self) -> None:
        for listing, change in self.list_changes.items():
            lists.apply(self, listing, change)
        self.list_changes = {}

    def cramped(self) -> list[ast.stmt]:
        """The edited statements that share a line with other code."""
        touched = (s for s, change in self.changes.items() if change != UNCHANGED)
        inner = (blocks_of(s)[0][0] for s, change in self.changes.items() if change.unwrapped)
        return [statement for statement in [*touched, *inner, *self._must_own] if not self.owns_lines(statement)]

    def seal(self) -> None:
        """Ends editing. Moved code may be quoted from another module, so all editors are sealed before any result."""
        self._seal_lists()
        self._fill_empty_blocks()
        self._dedent_docstrings()
        for statement, change in self.changes.items():
            if change != UNCHANGED:
                start = self.line_starts[self._comment_line(statement) - 1]
                self.replace_span(
                    start, self._line_end(statement), partial(self._statement_text, statement, change, start)
                )

    def result(self) -> str:
        text = self.render_span(0, len(self.text))
        text = realigned(text, self.source_lines) if self.has_edits else text
        if GAP in text or BLANK in text or TWO_BLANKS in text:
            text = SPACING.sub(_space, text)
        return text.replace(STRING_BREAK, "\n")


def _explains(comments: str, statement: ast.stmt) -> bool:
    """Whether comments name a function that the statement calls, as in "should_stop() tells when to end"."""
    called = (last_word(node) for node in nodes_under(statement) if type(node) is ast.Call) if comments else ()
    return any("_" in name and name in comments for name in called)


def _space(found: re.Match[str]) -> str:
    """Keeps the widest of the gaps that meet where a statement was removed or a definition added."""
    runs = re.split(f"[ \\t]*[{GAP}{BLANK}{TWO_BLANKS}]\\n", found[0])
    wanted = 2 if TWO_BLANKS in found[0] else int(BLANK in found[0])
    previous = found.string[: found.start()].rstrip("\n").rpartition("\n")[2]
    if (
        found.end() == len(found.string)
        or not found.start()
        or re.search(r":\s*(#.*)?$", previous)
        and not previous.lstrip().startswith("#")
    ):
        return ""
    widest = max(runs, key=lambda run: run.count("\n"))
    return widest if widest.count("\n") >= wanted else "\n" * wanted
