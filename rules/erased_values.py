"""Removes what has no counterpart: sessions, configs, first initializers, and tensors that now live in steps."""

import ast

from migrator.analysis.syntax import FUNCTIONS, blocks_of, last_word
from migrator.analysis.trace import Blocker
from migrator.analysis.values import NONE, Const, Kind, Node, Sequence, Table, Value, has_kind, literal_text
from migrator.project.module import Module
from migrator.project.trees import children, nodes_under, parents_in
from migrator.staging.rewrite import Rewrite
from migrator.staging.session_flags import SessionsTested
from migrator.writing.signatures import SignatureWriter

NEVER_ERASED = frozenset({ast.Constant, ast.Tuple, ast.List, ast.Dict})
TESTS = ast.Compare | ast.BoolOp | ast.UnaryOp | ast.If | ast.While | ast.Assert
ERASABLE_PARTS = (ast.expr, ast.arguments)


def apply(rewrite: Rewrite) -> None:
    eraser = _Eraser(rewrite)
    for session, home in eraser.erasure.flags.marks.items():
        rewrite.editor(home).replace(session, "True")
        rewrite.claimed.update(nodes_under(session))
        rewrite.replaced.add(session)
    eraser.drop_parameters()
    eraser.drop_results()
    for module in rewrite.program.modules.values():
        if module.path not in rewrite.program.inert or any(
            frame.module is module and frame.function for frame in rewrite.trace.frames
        ):
            eraser.erase_block(module, module.tree.body)
    eraser.require_no_tests()


def _places_in(container: Value) -> tuple[object, ...]:
    if type(container) is Sequence and len(container.content.stores) == 0 and container.items.exact:
        return tuple(range(len(container.items.values)))
    entries = container.entries if type(container) is Table else {}
    is_fixed = all(type(key) is Const and not cell.stores for key, cell in entries.items())
    return tuple(map(literal_text, entries)) if is_fixed else ()


class _Eraser(SignatureWriter):
    def __init__(self, rewrite: Rewrite) -> None:
        super().__init__(rewrite)
        self.moving = rewrite.plan.layout.unit_statements
        self.tests: list[tuple[Module, ast.stmt, ast.AST]] = []

    def erase_block(self, module: Module, block: list[ast.stmt]) -> None:
        for statement in block:
            if statement in self.rewrite.claimed or not self._erase_statement(module, statement):
                for child in children(statement):
                    if isinstance(child, ERASABLE_PARTS):
                        self._erase_expression(module, child, statement)
                for inner in blocks_of(statement):
                    self.erase_block(module, inner)

    def _erase_statement(self, module: Module, statement: ast.stmt) -> bool:
        """True if nothing in the statement needs a further look."""
        editor, gone = self.rewrite.editor(module), self.erasure.is_gone
        match statement:
            case (
                ast.Assign(value=value)
                | ast.AnnAssign(value=ast.expr() as value)
                | ast.AugAssign(value=value)
                | ast.Expr(value=value)
            ):
                targets = getattr(statement, "targets", None) or [getattr(statement, "target", value)]
                is_gone = gone(value)
                if (is_gone or self._acts_on_gone(statement, targets, value)) and not self._does_work(value):
                    editor.remove(statement)
                    return True
                if (
                    is_gone
                    and value not in self.frames_at
                    and value not in self.runs
                    and self._keep_work(module, statement, value)
                ):
                    return True
                if is_gone and not isinstance(statement, ast.Expr) and statement not in self.moving:
                    editor.replace(statement, lambda: editor.render(value))
                if (
                    type(value) is ast.Tuple
                    and isinstance(statement, ast.Assign)
                    and isinstance(targets[0], ast.Tuple)
                    and len(value.elts) == len(targets[0].elts)
                ):
                    for target, member in zip(targets[0].elts, value.elts, strict=True):
                        if gone(member) and not self._does_work(member):
                            editor.drop(targets[0], target)
                            editor.drop(value, member)
            case ast.Return(value=ast.expr() as value) if self._gives_nothing(value) and not self._does_work(value):
                function = parents_in(module.tree)[statement]
                if isinstance(function, FUNCTIONS) and not function.decorator_list and statement is function.body[-1]:
                    editor.remove(statement)
                else:
                    editor.replace(value, "None")
                return True
            case ast.Delete(targets=targets) if all(map(gone, targets)):
                editor.remove(statement)
                return True
            case ast.Delete(targets=targets) if any(map(gone, targets)):
                editor.replace(
                    statement, f"del {', '.join(editor.original(each) for each in targets if not gone(each))}"
                )
                return True
            case ast.Assert(test=ast.Call(func=ast.Name(id="isinstance"), args=[checked, _])) if gone(checked):
                editor.remove(statement)
                return True
            case ast.For(iter=iterable) if gone(iterable):
                self.tests.append((module, statement, iterable))
                self.erase_block(module, statement.body + statement.orelse)
                return True
            case ast.With(items=items):
                self._erase_contexts(module, statement, items)
        return False

    def _gives_nothing(self, value: ast.expr) -> bool:
        match value:
            case ast.Call(ast.Attribute(owner, "close")) if self.erasure.is_gone(owner):
                return True
        return self.erasure.is_gone(value)

    def _acts_on_gone(self, statement: ast.stmt, targets: list[ast.expr], value: ast.expr) -> bool:
        """Whether a statement only sets a part, or calls a method, of something that is gone."""
        gone = self.erasure.is_gone
        if type(statement) is ast.Expr and type(value) is ast.Call:
            return type(value.func) is ast.Attribute and gone(value.func.value)
        return type(targets[0]) is not ast.Name and all(
            isinstance(target, ast.Attribute | ast.Subscript) and gone(target.value) for target in targets
        )

    def _keep_work(self, module: Module, statement: ast.stmt, value: ast.expr) -> bool:
        """Of `tf.variables_initializer(model.weights())`, only the call of the program's own function is left."""
        working = [part for part in children(value) if self._does_work(part)]
        work = working[0].value if isinstance(working[0], ast.keyword) else working[0]
        if len(working) > 1 or not isinstance(value, ast.Call) or work is value.func or work not in self.frames_at:
            return False
        editor = self.rewrite.editor(module)
        editor.replace(statement, editor.filled("{}", work))
        self.rewrite.claimed.update(nodes_under(value.func))
        return True

    def _erase_contexts(self, module: Module, statement: ast.With, items: list[ast.withitem]) -> None:
        editor = self.rewrite.editor(module)
        staying = [
            item
            for item in items
            if not self.erasure.is_gone(item.context_expr) or item.context_expr in self.rewrite.claimed
        ]
        for item in items:
            if item in staying:
                self._erase_expression(module, item.context_expr, statement)
            elif self._does_work(item.context_expr):
                editor.change(statement).before.append(editor.filled("{}", item.context_expr))
        if not staying:
            editor.change(statement).unwrapped = True
        elif staying != items or any(item.optional_vars and self.erasure.is_gone(item.optional_vars) for item in items):

            def text(item: ast.withitem) -> str:
                named = item.optional_vars and not self.erasure.is_gone(item.optional_vars)
                return editor.render(item.context_expr) + (
                    f" as {editor.render(item.optional_vars)}" if named and item.optional_vars else ""
                )

            start, end = (
                editor.span(items[0].context_expr)[0],
                editor.span(items[-1].optional_vars or items[-1].context_expr)[1],
            )
            editor.replace_span(start, end, lambda: ", ".join(map(text, staying)))

    def _erase_expression(self, module: Module, node: ast.AST, statement: ast.stmt) -> None:
        if node in self.runs:
            site = self.runs[node]
            inside = (
                [feed.value_syntax for feed in site.feeds + site.overrides] if site.literal_feed else [site.feed_syntax]
            )
            for part in filter(None, [*inside, site.fetch]):
                self._erase_expression(module, part, statement)
            for setting in (each for each in getattr(node, "keywords", ()) if each.arg in ("options", "run_metadata")):
                self.rewrite.claimed.update(nodes_under(setting))
            return
        if (
            type(node) not in NEVER_ERASED
            and self.erasure.is_gone(node)
            and not isinstance(getattr(node, "ctx", None), ast.Store)
            and node not in self.rewrite.claimed
            and not self._does_work(node)
        ):
            editor = self.rewrite.editor(module)
            parent = parents_in(module.tree)[node]
            if isinstance(parent, ast.List) and any(
                isinstance(v, Node) and v.name == "NanTensorHook" for v in self.rewrite.values(node)
            ):
                editor.drop(parent, node)
            elif (
                isinstance(parent, ast.Compare) and ast.unparse(parent).endswith(" None") and self._is_never_none(node)
            ):
                editor.replace(parent, str(isinstance(parent.ops[0], ast.IsNot | ast.NotEq)))
            elif isinstance(parent, TESTS | ast.Attribute) or getattr(parent, "test", None) is node:
                self.tests.append((module, statement, node))
            if isinstance(parent, ast.keyword) and parent.arg is None:
                editor.replace(parent, ", ".join(f"{name}=None" for name in self._spread(module, node)))
            elif isinstance(parent, ast.keyword) and parent.arg == "args" and self._is_for_a_thread(module, parent):
                editor.replace(node, str([None] * len(self._spread(module, node))))
            elif isinstance(node, ast.Starred):
                editor.replace(node, ", ".join("None" for _ in self._spread(module, node.value)))
            else:
                is_threads = any(has_kind(value, Kind.THREADS) for value in self.rewrite.values(node))
                editor.replace(node, "[]" if is_threads and parent not in self.frames_at else "None")
            self.rewrite.claimed.update(nodes_under(node))
            return
        if self.erasure.flags.is_set_later(node) and isinstance(parents_in(module.tree)[node], TESTS):
            self.tests.append((module, statement, node))
        for child in children(node) if node not in self.rewrite.replaced else ():
            if type(child) is not ast.Constant:
                self._erase_expression(module, child, statement)

    def _is_for_a_thread(self, module: Module, given: ast.keyword) -> bool:
        return last_word(parents_in(module.tree)[given]) in ("Thread", "Process")

    def _spread(self, module: Module, container: ast.AST) -> tuple[object, ...]:
        """The keys or positions of what `**` or `*` hands on, if they are always the same."""
        found = {_places_in(value) for value in self.rewrite.values(container)}
        if len(found) > 1 or not (places := found.pop()):
            message = "the tensors that this hands on are not always the same ones"
            raise Blocker("MG205", module, container, message, "Pass them one by one.")
        return places

    def _is_never_none(self, node: ast.AST) -> bool:
        # Outside a `with`, the default session is None unless an interactive one is open.
        found = self.rewrite.options_of(node)
        return not any(each == NONE or (isinstance(each, Node) and each.name == "unknown") for each in found)

    def require_no_tests(self) -> None:
        needed: list[tuple[Module, ast.AST]] = []
        for module, statement, node in reversed(self.tests):  # A block is empty once the tests in it have gone.
            editor = self.rewrite.editor(module)
            inner = [inner for block in blocks_of(statement) for inner in block]
            if inner and all(map(editor.is_void, inner)):
                editor.remove(statement)
            elif not editor.is_void(statement):
                needed.insert(0, (module, node))
        if sessions := {node for module, node in needed if self._is_session_test(module, node)}:
            raise SessionsTested(sessions)
        for module, node in needed:
            message = f"`{ast.unparse(node)}` is looked at here, and has no counterpart in TensorFlow 2"
            raise Blocker("MG205", module, node, message, "Remove this use of it.")

    def _is_session_test(self, module: Module, node: ast.AST) -> bool:
        """Whether the code only asks if there is a session, and has not been left to do so before."""
        match parents_in(module.tree)[node]:
            case ast.Attribute() | ast.For():
                return False
            case ast.Compare() as test if ast.unparse(test.comparators[-1]) != "None":
                return False
        is_session = any(has_kind(value, Kind.SESSION) for value in self.rewrite.values(node))
        return (is_session or self.erasure.flags.is_set_later(node)) and node not in self.rewrite.tested_sessions
