"""Where each TensorFlow 1 name lives on TensorFlow 2, for a program that keeps its graphs and sessions."""

import re

from migrator import tfapi

V1 = "tensorflow.compat.v1"
SLIM = "tf_slim"
SUPPORT = "tf2_support"
MNIST_LOADER = "read_data_sets"

_CELLS = r"Basic(?:LSTM|RNN)Cell|(?:GRU|LSTM|MultiRNN|RNN)Cell|LSTMStateTuple|(?:Device|Dropout|Residual)Wrapper"
_NOT_IN_SLIM = r"\w*(?:column|embed|target|bow_encoder|feature)\w*"
_FRAMEWORK_IN_SLIM = (
    r"\w*arg_scope\w*|\w*global_step|assign_from_\w+|(?:get|filter|add|model|local|global)_\w*variable\w*"
)

# The first pattern that matches the start of a name, up to a dot, rewrites that start. None: it is gone.
MOVES = [
    (re.compile(rf"tensorflow(?:\.compat\.v1)?{pattern}(?=\.|$)"), new)
    for pattern, new in (
        (rf"\.contrib\.(?:slim|layers)\.{_NOT_IN_SLIM}", None),
        (r"\.contrib\.layers\.python\.layers(?:\.(?:layers|initializers|regularizers))?", SLIM),
        (r"\.contrib\.(?:slim|layers)\.python", None),
        (r"\.contrib\.(?:slim|layers)", SLIM),
        (rf"\.contrib\.framework\.({_FRAMEWORK_IN_SLIM})", rf"{SLIM}.\1"),
        (rf"\.contrib\.rnn\.({_CELLS})", rf"{V1}.nn.rnn_cell.\1"),
        (r"\.contrib\.rnn\.(static_(?:bidirectional_|state_saving_)?rnn)", rf"{V1}.nn.\1"),
        (r"\.contrib\.rnn$", f"{V1}.nn.rnn_cell"),
        (r"\.contrib\.util\.(make_tensor_proto|make_ndarray)", rf"{V1}.\1"),
        (r"\.contrib\.distributions\.(Normal|Bernoulli|Categorical|Uniform|Beta|Gamma)", rf"{V1}.distributions.\1"),
        (
            r"\.contrib\.data\.(map_and_batch|parallel_interleave|shuffle_and_repeat|bucket_by_sequence_length)",
            rf"{V1}.data.experimental.\1",
        ),
        (rf"\.examples\.tutorials\.mnist\.input_data(?=$|\.{MNIST_LOADER})", SUPPORT),
        (r"\.(?:contrib|examples|models|estimator|python\.(?:estimator|keras|layers))", None),
        (r"\.(?:python|core|keras|compat\.v2)", r"\g<0>"),
        ("", V1),
    )
]


def moved(name: str) -> str | None:
    """The name's full spelling on TensorFlow 2, or None if it has none."""
    if name.partition(".")[0] == "keras":  # That is Keras 3 now, which has no graph mode.
        return None
    for pattern, new in MOVES:
        if found := pattern.match(name):
            return new and found.expand(new) + name[found.end() :]
    return name


def exists(name: str) -> bool:
    """Whether the name works after its move. compat.v1 has what 1.15 had, and not what left before that."""
    new = moved(name)
    if new is None or not new.startswith(f"{V1}."):
        return new is not None
    parts = new.removeprefix(f"{V1}.").split(".")
    for length in range(1, len(parts) + 1):
        symbol = tfapi.lookup(".".join(parts[:length]))
        if symbol is None or not symbol.is_module:
            return symbol is not None or parts[length - 1].startswith(("_", "*"))
    return True
