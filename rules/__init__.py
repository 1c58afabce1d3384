"""Rules: one module per TensorFlow 1 idea. Each has `apply(rewrite)`, which edits or raises `Blocker`."""

# A later rule's edit of a piece of code wraps an earlier rule's, and `session_runs` moves code with all its edits.
ORDER = (
    "indirect_calls",
    "missing_members",
    "listed_slots",
    "loose_arguments",
    "checkpoints",
    "meta_graphs",
    "graphs",
    "coordinators",
    "variables",
    "tensor_names",
    "dataset_iterators",
    "placeholders",
    "summary_tags",
    "numpy_names",
    "keras_defaults",
    "session_runs",
    "tensor_habits",
    "queue_runners",
    "erased_values",
    "symbols",
    "random_restarts",
    "build_time_python",
    "handed_names",
    "emptied_functions",
)
