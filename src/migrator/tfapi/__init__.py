"""What each TensorFlow 1 name is, what it becomes on TensorFlow 2, and how its calls must change.

The facts are in the data files beside this one. tf1.json and tf2.json are generated; the TOML files are kept by hand.
"""

from .calls import TF_ALIAS, CallRewrite, rewrite_call
from .symbols import Symbol, lookup
from .tables import exists_in_tf2, tf2_keywords

__all__ = ["TF_ALIAS", "CallRewrite", "Symbol", "exists_in_tf2", "lookup", "rewrite_call", "tf2_keywords"]
