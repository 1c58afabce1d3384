"""Runs a program abstractly, from each of its entry modules, and then the functions that nothing called."""

import ast
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from migrator.analysis import attributes, calls, collections, expressions, library, statements
from migrator.analysis.kept_containers import changed_while_kept
from migrator.analysis.machine import NEXT, Arguments, Flow, Machine
from migrator.analysis.mentions import mentions, out_of_scope
from migrator.analysis.settings import Folds, Settings
from migrator.analysis.syntax import dotted_name, imported_names, last_word, parameters
from migrator.analysis.trace import Frame, Store, Trace
from migrator.analysis.values import (
    TENSOR_KINDS,
    Function,
    Kind,
    Node,
    Object,
    Partial,
    Value,
    has_kind,
    nodes_in,
    options,
)
from migrator.project.imports import Imports
from migrator.project.module import Module
from migrator.project.trees import nodes_of, nodes_under, remembered

CERTAIN = ("MG202", "MG203", "MG208", "MG209")


@dataclass(repr=False, eq=False, slots=True)
class Interpreter(Machine):
    _stores: dict[str, list[Store]] | None = None

    def evaluate(self, expression: ast.expr) -> Value:
        events = self.events
        start = len(events)
        value = expressions.EVALUATORS[type(expression)](self, expression)
        self.spans[expression] = (start, len(events))
        self.trace.values[expression].append((self.at, value))
        return value

    def execute(self, block: list[ast.stmt]) -> Flow:
        for statement in block:
            current = self.begin(statement, self.at)
            flow = statements.EXECUTORS[type(statement)](self, statement)
            self.finish(current)
            if flow and flow is not NEXT:
                if statement is not block[-1]:
                    self.pass_over(block[block.index(statement) + 1 :])
                return flow
        return NEXT

    def call(self, callee: Value, arguments: Arguments, syntax: ast.AST, *, direct: bool = False) -> Value:
        return calls.call(self, callee, arguments, syntax, direct)

    def attribute(self, owner: Value, name: str, syntax: ast.expr) -> Value:
        return attributes.read(self, owner, name, syntax)

    def assign(self, target: ast.expr, value: Value) -> None:
        self.trace.targets[target].append((self.at, value))
        if type(target) is ast.Name:
            cell = expressions.find_cell(self, target.id, writing=True)
            assert cell
            self.store(cell, value, target)
            return
        match target:
            case ast.Attribute(value=owner, attr=name):
                attributes.write(self, self.evaluate(owner), name, value, target)
            case ast.Subscript(value=owner, slice=index):
                collections.store_item(self, self.evaluate(owner), self.evaluate(index), value, target)
            case ast.Tuple(elts=targets) | ast.List(elts=targets):
                for part, held in zip(targets, collections.unpack(self, value, targets, target), strict=True):
                    self.assign(part, held)
            case ast.Starred(value=inner):
                self.assign(inner, value)

    def run_all(self, entries: Sequence[Module]) -> None:
        for entry in entries:
            self.run_entry(entry)
        started = {entry.path for entry in entries} | self.inert
        # A module that was only imported can be run too, if it has a `__main__` block. Unused code may import more.
        while True:
            while self.scripts:
                if (script := self.scripts.pop(0)).path not in started:
                    started |= {script.path}
                    self.run_entry(script)
            self.run_unused()
            self.scripts += [module for module in self._never_imported() if module.path not in started]
            if not self.scripts:
                return

    def _never_imported(self) -> list[Module]:
        """A package's `__init__` may be all that imports a module, and a script inside the package does not run it."""
        imported = {frame.module for frame in self.trace.frames}
        return [each for each in self.modules.values() if each not in imported and "tensorflow" in each.text]

    def run_entry(self, module: Module) -> None:
        self.loaded, self.flags_parsed = {}, False
        frame = self.frame = self.loaded[module.path] = Frame(module, module.tree, None, None)
        with self.inside(frame), self.root():
            self._start_afresh()
            self.execute(module.tree.body)

    def _start_afresh(self) -> None:
        self.sessions = []
        self.graph = self.node(Kind.GRAPH, self.at.statement, name="default")

    def run_unused(self) -> None:
        """Calls each function that no entry reached, with unknown arguments, so that all code is converted."""
        self.speculating, self._stores = True, None
        while unused := [
            f for s, f in self.functions.items() if s not in self.called and f.closure.module.path not in self.inert
        ]:
            mentioned = {name for function in unused for name in _names_in(function)}
            # Callers go before the functions that they call, and constructors before methods.
            for function in sorted(unused, key=lambda f: (_name(f) in mentioned, _name(f) != "__init__")):
                if function.syntax not in self.called:
                    self._run_unused(function)
        self.speculating = False

    def settle_blockers(self) -> None:
        trace = self.trace
        fetched = {site.fetch for site in trace.sites if not site.at.speculative}
        trace.blockers += [blocker for blocker in self.premature_runs if blocker.syntax not in fetched]
        fed = {node for site in trace.sites + trace.loader_runs for feed in site.feeds for node in nodes_in(feed.key)}
        trace.blockers += [
            blocker for node, blocker in self.names_as_keys if node not in fed and node.kind is not Kind.PLACEHOLDER
        ]
        trace.blockers += changed_while_kept(self)
        if self.only_in_graphs and not (trace.sites or trace.sources or trace.of_kind(Kind.SESSION, Kind.PLACEHOLDER)):
            trace.blockers = [blocker for blocker in trace.blockers if blocker not in self.only_in_graphs]

    def _real_stores(self, name: str) -> list[Store]:
        """Complete once the entries have run."""
        if self._stores is None:
            self._stores = defaultdict(list)
            for event in self.events:
                if type(event) is Store and not event.at.speculative:
                    self._stores[event.cell.name].append(event)
        return self._stores[name]

    def _likely_arguments(self, function: Function) -> dict[str, Value]:
        """An unused function's `sess` or `model` is taken to be what the rest of the program calls by that name."""
        names = {parameter.arg for parameter in function.syntax.args.args[function.owner is not None :]}
        # A constructor keeps its arguments for the methods.
        users = function.owner.syntax if function.owner and _name(function) == "__init__" else function.syntax
        if not names or _words_in(users).isdisjoint({"run", "eval"}):
            return {}
        stores = sorted((store for name in names for store in self._real_stores(name)), key=lambda store: store.time)
        useful = [
            s for s in stores if any(isinstance(o, Node) or (isinstance(o, Object) and o.cls) for o in options(s.value))
        ]
        useful = [store for store in useful if not has_kind(store.value, Kind.CONFIG)]  # `config` is also the flags.
        # A common word such as `size` may be a tensor's name elsewhere by chance.
        evaluated = _evaluated_names(function.syntax) if self.settings.guess_tensors else set()
        useful = [s for s in useful if s.cell.name in evaluated or not has_kind(s.value, Kind.TENSOR, Kind.PLACEHOLDER)]
        arrays = _used_as_arrays(function.syntax)
        useful = [s for s in useful if s.cell.name not in arrays or not has_kind(s.value, *TENSOR_KINDS)]
        self.trace.guesses_tensors |= any(has_kind(store.value, Kind.TENSOR, Kind.PLACEHOLDER) for store in useful)
        useful.sort(key=lambda store: store.frame.module is function.closure.module)
        useful += [store for store in stores if _is_given_to_a_namesake(function, store) and nodes_in(store.value)]
        by_name = {store.cell.name: store.value for store in useful}
        return {name: model for name in names if (model := self._model_read_as(function, name))} | by_name

    def _model_read_as(self, function: Function, parameter: str) -> Object | None:
        """An object of the one class that has tensors under all the attributes that the function runs or feeds."""
        paths = (node for node in nodes_under(function.syntax) if type(node) is ast.Attribute)
        read = {path.attr for path in paths if dotted_name(path.value) == parameter}
        models = [
            model
            for made in self.instances.values()
            for model, _ in made
            if all(name in model.fields and model.fields[name].stores for name in read)
            and any(nodes_in(model.fields[name].value) for name in read)
        ]
        return models[-1] if len({model.cls.syntax for model in models if model.cls}) == 1 else None

    def _run_unused(self, function: Function) -> None:
        self.frame = function.closure
        with self.root():
            arguments, syntax = Arguments(keywords=self._likely_arguments(function), rest=Object()), function.syntax
            owner = function.owner if function.binding == "instance" else None
            if owner and _name(function) == "__init__":
                self._start_afresh()
                self.call(owner, arguments, syntax)
            elif owner and _name(function) == "__setstate__":  # Unpickling fills in a new object.
                self._start_afresh()
                self.call(Partial(function, (Object(owner, self.at),)), arguments, syntax)
            elif owner and parameters(syntax.args):
                made = self.instances.setdefault(owner.syntax, [(Object(owner, self.at), self.graph)])
                instance, self.graph = max(
                    made, key=lambda pair: sum(bool(cell.stores) for cell in pair[0].fields.values())
                )
                # An object never gets what a method would set that its class overrides.
                with self.undone() if _is_overridden(function, instance) else nullcontext():
                    self.call(Partial(function, (instance,)), arguments, syntax)
            else:
                with self.undone():
                    self.call(function, arguments, syntax)
        self.called.add(syntax)


def _name(function: Function) -> str:
    return "" if isinstance(function.syntax, ast.Lambda) else function.syntax.name


def _is_given_to_a_namesake(function: Function, store: Store) -> bool:
    """The best guess at a method's argument is what the method that it overrides was given."""
    return type(store.syntax) is ast.arg and getattr(store.frame.syntax, "name", "") == _name(function)


def _is_overridden(method: Function, instance: Object) -> bool:
    lineage = instance.cls.lineage() if instance.cls else []
    owner = next((cls for cls in lineage if _name(method) in cls.body.cells), None)
    return owner is not None and method.syntax not in nodes_under(owner.syntax)


def _names_in(function: Function) -> set[str]:
    return _words_in(function.syntax) - {_name(function), "__init__"}


def _used_as_arrays(function: ast.AST) -> set[str | None]:
    paths = (node for node in nodes_under(function) if type(node) is ast.Attribute)
    methods = library.ARRAY_METHODS | library.REDUCTIONS
    return {dotted_name(path.value) for path in paths if path.attr in methods}


def _evaluated_names(function: ast.AST) -> set[str]:
    """The words in a function's runs, and in the lists, dicts and indices that may be made for them."""
    parts = (
        node
        for node in nodes_under(function)
        if isinstance(node, ast.List | ast.Dict | ast.Subscript)
        or (isinstance(node, ast.Call) and last_word(node) in ("run", "eval"))
    )
    return {word for part in parts for word in _words_in(part)}


@remembered
def _words_in(code: ast.AST) -> set[str]:
    nodes = nodes_under(code)
    return {n.id for n in nodes if type(n) is ast.Name} | {n.attr for n in nodes if type(n) is ast.Attribute}


def interpret(
    entries: Sequence[Module],
    modules: Mapping[Path, Module],
    imports: Imports,
    inert: frozenset[Path],
    settings: Settings,
) -> Trace:
    """`inert` modules can't reach TensorFlow, so calls into them with plain arguments are not followed."""
    while True:
        machine = Interpreter(modules, imports, inert, settings)
        machine.run_all(entries)
        machine.settle_blockers()
        unreached = {rest[0] for rest in machine.passed_over.values() if _is_unreached(machine.trace, rest)}
        skipped = (_skipped_branches(machine.trace) | unreached) - settings.explored
        differing = machine.trace.differ_by_object if settings.folds is Folds.SHARED else frozenset()
        machine.trace.explored = settings.explored
        if not skipped and not differing:
            return machine.trace
        if _is_beyond_reach(machine.trace):
            _note_symbols(machine.trace, skipped)
            return machine.trace
        settings = replace(settings, explored=settings.explored | skipped, unfolded=settings.unfolded | differing)


def explored_in(earlier: Trace, modules: Mapping[Path, Module]) -> frozenset[ast.AST]:
    """The tests of a rearranged program that an earlier analysis had to explore. Knowing them saves a pass."""
    found: set[ast.AST] = set()
    for old in {frame.module for frame in earlier.frames} if earlier.explored else ():
        before, after = (nodes_of(module.tree, ast.If, ast.IfExp) for module in (old, modules[old.path]))
        if len(before) == len(after):
            pairs = zip(*(sorted(tests, key=_place) for tests in (before, after)), strict=True)
            found.update(new for test, new in pairs if test in earlier.explored)
    return frozenset(found)


def _place(test: ast.AST) -> tuple[int, int]:
    return vars(test)["lineno"], vars(test)["col_offset"]


def _is_beyond_reach(trace: Trace) -> bool:
    """Whether the program is declined, whatever its other branches hold."""
    return any(map(out_of_scope, mentions(trace))) or any(blocker.code in CERTAIN for blocker in trace.blockers)


def _note_symbols(trace: Trace, choices: frozenset[ast.AST]) -> None:
    """Lists the uses of TensorFlow in branches from their text, which is far quicker than running everything again."""
    for module in dict.fromkeys(frame.module for frame in trace.frames):
        imported = imported_names(module.tree)
        for choice in choices.intersection(nodes_of(module.tree, ast.If, ast.IfExp)):
            for path in nodes_under(choice):
                root, dot, rest = (dotted_name(path) or "").partition(".")
                if isinstance(path, ast.expr) and imported.get(root, "").startswith(("tensorflow", "numpy")):
                    trace.symbols.setdefault(path, (module, imported[root] + dot + rest))


def _is_unreached(trace: Trace, block: list[ast.stmt]) -> bool:
    if trace.occurrences.get(block[0]):
        return False
    return any(type(node) is ast.Attribute for statement in block for node in nodes_under(statement))


def _names_tensors(nodes: list[ast.AST], frame: Frame) -> bool:
    cells = (frame.cells.get(node.id) for node in nodes if type(node) is ast.Name)
    held = (node for cell in cells if cell for store in cell.stores for node in nodes_in(store.value))
    return any(node.kind is Kind.TENSOR for node in held)


def _skipped_branches(trace: Trace) -> frozenset[ast.AST]:
    """The tests with a branch that never ran, and the tests inside such branches."""
    skipped: set[ast.AST] = set()
    for choice, taken in trace.folded.items():
        assert isinstance(choice, ast.If | ast.IfExp)
        branch = [] if len(taken) > 1 else choice.orelse if True in taken else choice.body
        nodes = [
            node
            for part in (branch if isinstance(branch, list) else [branch])
            if not isinstance(part, ast.Raise)
            for node in nodes_under(part)
        ]
        if any(isinstance(node, ast.Call | ast.Attribute | ast.BinOp) for node in nodes) or _names_tensors(
            nodes, trace.values[choice.test][0][0].frame
        ):
            skipped |= {choice, *(node for node in nodes if isinstance(node, ast.If | ast.IfExp))}
    return frozenset(skipped)
