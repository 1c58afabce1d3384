"""A method may import TensorFlow for itself. The methods that take over its graph code need it from the module."""

from migrator.analysis.syntax import names_in, tensorflow_name
from migrator.staging.rewrite import Rewrite


def apply(rewrite: Rewrite) -> None:
    for code in (code for code in rewrite.plan.codes if code.frame.receiver):
        alias = tensorflow_name(code.frame.module.tree)
        if alias in code.frame.local_names and alias in names_in(code.syntax):
            rewrite.tf(code.frame.module)
