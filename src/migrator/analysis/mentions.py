"""Lists the places where a program names something in TensorFlow, and tells TensorFlow 1 from 2. Needs the trace."""

import ast
import re
from dataclasses import dataclass

from migrator import tfapi
from migrator.analysis.symbols import IN_GRAPH, Resolved, resolve
from migrator.analysis.trace import Blocker, Trace
from migrator.project.module import Module
from migrator.project.trees import parents_in

# A pattern of names, the code that reports them, and what to do by hand.
NO_EQUAL = (
    (
        r"(contrib\.)?(estimator(?!\.clip_grad)|feature_column|tpu|learn\.(?!(python\.learn\.)?(datasets|preprocessing)))|contrib\.(cluster_resolver|layers\..*column)",
        "MG207",
        "Estimators, feature columns and TPUEstimator are gone. "
        "Use a Keras model, Keras preprocessing layers and tf.distribute.TPUStrategy.",
    ),
    (
        r"train\.(Server|ClusterSpec|replica_device_setter|SyncReplicas)|contrib\.(nccl|distribute)",
        "MG208",
        "Use a tf.distribute strategy, such as ParameterServerStrategy or MirroredStrategy.",
    ),
    (
        r"train\.export_meta_graph|import_graph_def|GraphDef|graph_util|saved_model"
        r"|python\.(framework\.graph|tools(?!\.inspect_c)|saved)",
        "MG203",
        "Rebuild the model from its code and restore its checkpoint; export with tf.saved_model.save.",
    ),
    (
        r"keras\.backend\.(get_session|set_session|learning_phase|function|placeholder)",
        "MG209",
        "Keras 3 has no sessions. Call the model directly.",
    ),
    (
        r"train\.(QueueRunner|add_queue_runner|queue_runner|maybe_|limit_epochs)|\w*Reader$|contrib\.(training\.bucket|slim\.(dataset|tfexample|prefetch))",
        "MG206",
        "Rewrite this part of the pipeline with tf.data by hand; the rest then converts.",
    ),
)

OUT_OF_SCOPE = re.compile("|".join(pattern for pattern, code, _ in NO_EQUAL if code != "MG206"))


@dataclass(frozen=True)
class Mention:
    module: Module
    syntax: ast.expr
    resolved: Resolved

    @property
    def is_tf1_only(self) -> bool:
        """Whether this can't run on TensorFlow 2 without `compat.v1`."""
        symbol = self.resolved.symbol
        if self.is_of_tflearn:
            return False  # The rest of TFLearn may be in use, so this alone is no reason to convert.
        if self.resolved.through_v1:
            return bool(self.resolved.spelling)
        is_known = symbol is not None or self.resolved.spelling.startswith(("contrib.", "python.", "examples."))
        return bool(self.resolved.spelling) and is_known and not tfapi.exists_in_tf2(self.resolved.spelling)

    @property
    def is_of_tflearn(self) -> bool:
        return self.resolved.name.startswith("tflearn.")

    @property
    def is_keras_in_graph(self) -> bool:
        return self.resolved.name.startswith(IN_GRAPH)

    @property
    def is_unported_contrib(self) -> bool:
        symbol = self.resolved.symbol
        is_ported = symbol is not None and (symbol.target or symbol.piece or symbol.is_module)
        return self.resolved.name.startswith(("contrib.", "python.")) and not is_ported


def mentions(trace: Trace) -> list[Mention]:
    """The longest dotted names only: `tf.nn.relu`, and not `tf.nn` within it."""
    found = []
    inner = {syntax.value for syntax in trace.symbols if type(syntax) is ast.Attribute}
    for syntax, (module, name) in trace.symbols.items():
        if syntax not in inner and (resolved := resolve(name)):
            found.append(Mention(module, syntax, resolved))
    return sorted(
        found, key=lambda mention: (str(mention.module.path), mention.syntax.lineno, mention.syntax.col_offset)
    )


def out_of_scope(mention: Mention) -> bool:
    return bool(OUT_OF_SCOPE.match(mention.resolved.spelling)) and (
        mention.is_tf1_only
        or (mention.resolved.spelling.startswith("keras.backend") and not mention.resolved.symbol)
        or mention.resolved.spelling.startswith(("estimator", "feature_column"))
    )


def no_equal(mention: Mention, call: ast.Call | None = None) -> Blocker:
    name = f"tf.{mention.resolved.spelling}"
    if call:
        return Blocker(
            "MG201",
            mention.module,
            call,
            f"this call of `{name}` has no TensorFlow 2 equal with these arguments",
            "Port this call by hand.",
        )
    if mention.resolved.symbol is None and not mention.resolved.spelling.startswith(
        ("contrib", "python", "examples", "estimator", "keras.backend")
    ):
        return Blocker(
            "MG201",
            mention.module,
            mention.syntax,
            f"`{name}` is not part of TensorFlow 1.15 or 2",
            "Make the program run on 1.15 first.",
        )
    matching = ((code, advice) for pattern, code, advice in NO_EQUAL if re.match(pattern, mention.resolved.spelling))
    code, advice = next(matching, ("MG201", "Replace it by hand with operations that both versions have."))
    return Blocker(code, mention.module, mention.syntax, f"`{name}` has no TensorFlow 2 equal", advice)


def is_guarded(mention: Mention) -> bool:
    """Whether the mention is under `if hasattr(tf, ...)`, and so is never reached on TensorFlow 2."""
    if not mention.is_tf1_only:
        return False
    parents = parents_in(mention.module.tree)
    node: ast.AST = mention.syntax
    while node in parents:
        node = parents[node]
        if isinstance(node, ast.If) and re.search(r"hasattr\(\w+, .\w*eager", ast.unparse(node.test)):
            return True
    return False
