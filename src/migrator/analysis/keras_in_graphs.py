"""Tells Keras layers that are only parts of a session's graph from those that Keras runs. Needs only the text.

A Keras 3 layer would keep its variables to itself, so the former go by names of their own, which lead to pieces.
"""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path

from migrator import tfapi
from migrator.analysis.symbols import IN_GRAPH
from migrator.project.module import Module

COMMENT = re.compile(r"(?:^|\s)#.*")
CLASS_HEADER = re.compile(r"^\s*class .*", re.MULTILINE)
RUNS_A_GRAPH = re.compile(r"\bsess\w*\.run\(|\bfeed_dict\b|\btf\.[\w.]*placeholder\(", re.IGNORECASE)
# A functional or stored model, eager execution, or a setting that changes what the layers do.
NEEDS_KERAS_ITSELF = re.compile(
    r"keras\.(?:applications|engine|(?:models\.)?Model\(|Input)|layers\.Input(?!Spec)|models\.(?:load|clone)_model"
    r"|keras\S* +import\b.*\b(?:applications|Input|load_model)\b|model_from_|enable_eager_execution|tf\.Module"
    r"|set_floatx|set_image_data_format|supports_masking|compute_mask"
)
HAS_MODELS = re.compile(r"\bSequential\b|keras.*\bModel\b|models\.Model\b")
MODEL_METHODS = re.compile(r"(?<!\bre)\.(compile|fit\w*|predict\w*|evaluate\w*|\w+_on_batch|\w+_weights|summary)\(")
LAYERS = re.compile(
    r"tensorflow(?:\.compat\.v1|\.python|\.contrib)?\.keras\.(?:layers\.(?=\w+$)|(?:models\.)?(?=(?:Model|Sequential)$))"
)


def has_layers_in_graphs(modules: Iterable[Module]) -> bool:
    return _has_layers_in_graphs(tuple(module.text for module in modules))


@lru_cache(maxsize=1)
def _has_layers_in_graphs(texts: tuple[str, ...]) -> bool:
    code = COMMENT.sub("", "\n".join(texts))
    of_keras = COMMENT.sub("", "\n".join(text for text in texts if "keras" in text))
    if not RUNS_A_GRAPH.search(code) or NEEDS_KERAS_ITSELF.search(CLASS_HEADER.sub("", of_keras)):
        return False
    return not HAS_MODELS.search(of_keras) or all(f"def {name}(" in code for name in MODEL_METHODS.findall(code))


def runs_models_in_a_graph(modules: Iterable[Module]) -> bool:
    """Whether a session of the program's own may get at the variables of a model that stays Keras's."""
    modules = list(modules)
    code = COMMENT.sub("", "\n".join(module.text for module in modules))
    has_models = HAS_MODELS.search(code) or NEEDS_KERAS_ITSELF.search(code)
    is_shared = RUNS_A_GRAPH.search(code) or re.search(r"\bSaver\(|_initializer\(\)|\bsession=", code)
    return bool(has_models and is_shared) and not has_layers_in_graphs(modules)


def meant_by(name: str, modules: Mapping[Path, Module]) -> str:
    """The name under which a program's use of a dotted name is converted."""
    if ".keras." not in name or not (found := LAYERS.match(name)):
        return name
    own = IN_GRAPH + name[found.end() :]
    return f"tensorflow.{own}" if tfapi.lookup(own) and has_layers_in_graphs(modules.values()) else name
