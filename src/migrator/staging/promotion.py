"""Makes units of statements that only pass tensors on, where a read can't be linked without them."""

import ast
import builtins
import keyword
import re

from migrator.analysis.first_members import leading_input
from migrator.analysis.syntax import independent_pairs, last_word, text_of
from migrator.analysis.trace import LOOPS, Blocker, Frame, Load, Occurrence, Store
from migrator.analysis.values import (
    Container,
    Kind,
    Node,
    Sequence,
    Table,
    Value,
    literal_text,
    nodes_in,
    options,
)
from migrator.project.trees import nodes_under, parents_in
from migrator.staging.branch_cuts import request_simpler_branches
from migrator.staging.early_inputs import request_inputs_first
from migrator.staging.layout import Layout
from migrator.staging.loop_invariants import request_move_ahead
from migrator.staging.loop_members import by_position
from migrator.staging.model import Code, Unit
from migrator.staging.preparation import can_hoist
from migrator.staging.requests import AssignApart, Hoist, Preparation, Prepare, Replan, UnpackLater, cannot_split
from migrator.staging.slots import SlotFinder


class Promoter(SlotFinder):
    def __init__(self, layout: Layout, units: dict[Occurrence, Unit]) -> None:
        super().__init__(layout, units)
        self._preparations: list[Preparation] = []
        self._changed = False

    def finish(self) -> None:
        if self._preparations:
            raise Prepare(self._preparations)
        if self._changed:
            raise Replan

    def _can_promote(self, store: Store) -> bool:
        level = self.layout.level(store.at)
        return not self.layout.is_open(level) and not isinstance(
            level.statement, ast.Return | ast.Import | ast.ImportFrom
        )

    def _promote(self, occurrence: Occurrence) -> None:
        level = self.layout.level(occurrence)
        choices, statement = self.layout.choices, level.statement
        # A method that sets up its object, such as a base class's constructor, is taken apart and not run again.
        setup = [
            f.syntax
            for f in self.layout.called_by[level]
            if f.receiver and f.direct and f.start <= occurrence.start < f.end
            if f.receiver is level.frame.receiver or f.receiver in self.layout.models_in_place
        ]
        if choices.split and not choices.opened.issuperset(setup) and not self.layout.is_unit(level):
            choices.opened.update(setup)
            self._changed = True
            return
        is_in_scope = isinstance(statement, ast.With) and occurrence.parent is level and len(statement.body) > 1
        if choices.split and is_in_scope and statement not in choices.opened and not self.layout.is_unit(level):
            choices.opened.add(statement)  # Its other statements can stay.
            self._changed = True
        if (setup or (is_in_scope and statement in choices.opened)) and self._changed:
            return
        self._changed |= statement not in self.layout.choices.promoted
        self.layout.choices.promoted.add(statement)

    def _promote_container(self, code: Code, container: Container) -> None:
        level = self.layout.level(container.born)
        if isinstance(level.statement, ast.Assign) and independent_pairs(level.statement):
            self._preparations.append(AssignApart(level.module, level.statement))
        elif not self.layout.is_open(level) and not isinstance(level.statement, ast.Return):
            self._promote(container.born)
        elif (
            level is container.born
            and isinstance(container.syntax, ast.expr)
            and not _is_anchored(self.layout, container.syntax)
            and not _is_named(level.statement, container.syntax)
        ):
            self._preparations.append(Hoist(level.module, container.syntax, "tensors"))
        else:
            self._request_input_apart(container.born, container)
            raise cannot_split(
                container.born, container.syntax, "this container holds both placeholders and computed tensors"
            )

    def _request_input_apart(self, at: Occurrence, members: Value | Frame | None) -> None:
        """A placeholder among layers gets a statement of its own, so that their container can move."""
        named: dict[Value | None, str] = {leading_input(members): "inputs"} if type(members) is Sequence else {}
        for key, cell in members.entries.items() if type(members) is Table else ():
            word = literal_text(key).lower()
            named[cell.at(at.end - 1)] = word if _is_usable(word) else "inputs"
        for made, word in named.items():
            is_input = type(made) is Node and made.kind is Kind.PLACEHOLDER and made.at is at
            if is_input and isinstance(call := getattr(made, "syntax", None), ast.Call) and can_hoist(at.module, call):
                raise Prepare([Hoist(at.module, call, word)])

    def _promote_writers(self, code: Code, load: Load) -> None:
        containers = [found for found in options(load.value) if isinstance(found, Container)]
        outer = [writer for writer in load.writers if writer.time < code.start]
        plain = [writer for writer in outer if not self.unit_of(writer.at, writer.time)]
        if len(containers) == 1 and not self.unit_of(containers[0].born, containers[0].born.end - 1):
            self._promote_container(code, containers[0])
        elif plain and all(self._can_promote(writer) for writer in plain):
            for writer in plain:
                self._promote(writer.at)
        elif request := by_position(self.layout, code, load) or self._named_before_unpacking(plain):
            self._preparations.append(request)
        elif not self._promote_origin(load):
            request_inputs_first(self.layout, {at for writer in outer for at in writer.at.enclosing()})
            around = {at for writer in outer for at in writer.at.ancestry() if not at.covers(load.time)}
            request_simpler_branches(self.layout, around)
            for writer in outer:
                request_move_ahead(self.layout.trace, writer.at, load.at)
            text = text_of(load.syntax)
            raise cannot_split(
                load.at, load.syntax, f"`{text}` may be one of several tensors, built in different places"
            )

    def _give_a_name(self, lookup: Load) -> None:
        """A tensor that only its name in the graph leads to needs a variable, in a statement that a step can run."""
        node = lookup.value
        assert isinstance(node, Node) and isinstance(node.syntax, ast.expr)
        level, choices = self.layout.level(node.at), self.layout.choices
        inner = next((at for at in node.at.ancestry() if at.parent is level), None)
        around = inner and (level.statement if inner.frame is level.frame else inner.frame.syntax)
        is_named = isinstance(node.at.statement, ast.Assign) and node.at.statement.value is node.syntax
        if around and around not in choices.opened and not isinstance(around, LOOPS):
            choices.opened.add(around)
            raise Replan
        if around or is_named:
            message = "the tensor that has this name is built where a step can't get at it"
            raise Blocker("MG203", lookup.at.module, lookup.syntax, message, "Keep it in a variable, and use that.")
        word = re.sub(r"\W", "_", node.given_name.rpartition("/")[2])
        self._preparations.append(Hoist(node.at.module, node.syntax, word if _is_usable(word) else "named"))

    def _named_before_unpacking(self, writers: list[Store]) -> Hoist | UnpackLater | None:
        """`x, y = inputs()` stays in place, but only a step can take apart a structure that TensorFlow returns."""
        for writer in writers:
            match writer.at.statement:
                case ast.Assign([ast.Tuple() | ast.List() as whole], ast.Call() as call):
                    is_part = any(node.whole and node.at is writer.at for node in nodes_in(writer.value))
                    module = writer.at.module
                    if is_part and self.layout.is_open(writer.at):
                        inner = parents_in(module.tree)[writer.syntax]
                        assert isinstance(inner, ast.expr)
                        return Hoist(module, call, "element") if inner is whole else UnpackLater(module, inner)
        return None

    def _promote_origin(self, load: Load) -> bool:
        """A member picked from a structure, then passed on as an argument or result: the picking has to move."""
        for event in reversed(self.layout.trace.events[: load.time]):
            if isinstance(event, Load) and event.value is load.value and not isinstance(event.syntax, ast.Name):
                level = self.layout.level(event.at)
                picking = event.syntax if level is event.at else _call_under(level, event.at)
                if picking and (self.layout.is_open(level) or isinstance(level.statement, ast.Return)):
                    self._preparations.append(Hoist(level.module, picking, last_word(load.syntax)))
                    return True
        stores = (store for store in self.layout.trace.writes if store.value is load.value and store.time < load.time)
        first = next((store for store in stores if not self.unit_of(store.at, store.time)), None)
        if first and self._can_promote(first):
            self._promote(first.at)
            return True
        return False


def _is_usable(word: str) -> bool:
    return word.isidentifier() and not keyword.iskeyword(word) and not hasattr(builtins, word)


def _call_under(level: Occurrence, inner: Occurrence) -> ast.Call | None:
    """The call, among other things in a statement, that leads to `inner`."""
    call = next((at.frame.call for at in inner.ancestry() if at.parent is level and at.frame is not level.frame), None)
    is_whole = isinstance(level.statement, ast.Assign | ast.Expr) and level.statement.value is call
    return call if isinstance(call, ast.Call) and call in nodes_under(level.statement) and not is_whole else None


def _is_named(statement: ast.stmt, value: ast.expr) -> bool:
    match statement:
        case ast.Assign([ast.Name()], given):
            return given is value
    return False


def _is_anchored(layout: Layout, expression: ast.expr) -> bool:
    anchors = {syntax for _, syntax in layout.trace.anchors}
    return any(inner in anchors for inner in nodes_under(expression))
