"""Tells Keras layers that are only parts of a session's graph from those of a Keras model. Needs only the text.

A Keras 3 layer would keep its variables to itself, so the former go by names of their own, which lead to pieces.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

from migrator import tfapi
from migrator.analysis.symbols import IN_GRAPH
from migrator.project.module import Module

RUNS_A_GRAPH = re.compile(r"^[^#\n]*(?:\bsess\w*\.run\(|\bfeed_dict\b|\btf\.[\w.]*placeholder\()", re.MULTILINE | re.I)
# A Keras model, eager execution, or a setting that changes the layers' defaults.
NEEDS_KERAS_ITSELF = re.compile(
    r"^[^#\n]*(?:keras\.(?:models|applications|engine|Model|Input)\b|\bSequential\(|layers\.Input|set_floatx"
    r"|set_image_data_format|enable_eager_execution|tf\.Module"
    r"|keras\S* +import\b.*\b(?:Model|models|applications|Input)\b)",
    re.MULTILINE,
)
LAYERS = re.compile(r"tensorflow(?:\.compat\.v1|\.python|\.contrib)?\.keras\.layers\.(?=\w+$)")


def has_layers_in_graphs(modules: Iterable[Module]) -> bool:
    return _has_layers_in_graphs(tuple(module.text for module in modules))


@lru_cache(maxsize=1)
def _has_layers_in_graphs(texts: tuple[str, ...]) -> bool:
    users = [text for text in texts if "keras" in text]
    return any(map(RUNS_A_GRAPH.search, texts)) and not any(map(NEEDS_KERAS_ITSELF.search, users))


def meant_by(name: str, modules: Iterable[Module]) -> str:
    """The name under which a program's use of a dotted name is converted."""
    if ".keras.layers." not in name or not (found := LAYERS.match(name)):
        return name
    own = IN_GRAPH + name[found.end() :]
    return f"tensorflow.{own}" if tfapi.lookup(own) and has_layers_in_graphs(modules) else name
