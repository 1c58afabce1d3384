"""Device functions, which TensorFlow 2 doesn't take."""

from typing import Any, NamedTuple


class NodeDef(NamedTuple):
    """What a device function is asked about: any op that computes. It serves as the op, and as the op's definition."""

    op: str = "MatMul"
    name: str = "MatMul"
    device: str = ""

    @property
    def type(self) -> str:
        return self.op

    @property
    def node_def(self) -> "NodeDef":
        return self


def device_for_ops(choose: Any) -> Any:
    """The device that `choose` gives to computation. Variables that are made under it go there too."""
    device = choose(NodeDef()) if callable(choose) else choose
    return (device.to_string() if hasattr(device, "to_string") else device) or None
