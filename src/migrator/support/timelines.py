"""What is left of a run's timeline, as TensorFlow 2 keeps no statistics of single operations."""

import json
import warnings


class Timeline:
    """Gives a trace without events, and says where to get a real one."""

    def __init__(self, step_stats: object, graph: object = None) -> None:
        """Takes what TensorFlow 1's did, and has no use for it."""

    def generate_chrome_trace_format(self, show_dataflow: bool = True, show_memory: bool = False) -> str:
        warnings.warn("This timeline is empty. Use tf.profiler.experimental to profile a step.", stacklevel=2)
        return json.dumps({"traceEvents": []})
