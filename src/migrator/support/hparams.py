"""A bag of named hyperparameters."""

import json
import re
from typing import Any


class HParams:
    """Holds hyperparameters as attributes. A new value must be for a name that it already has."""

    def __init__(self, hparam_def: Any = None, model_structure: Any = None, **kwargs: Any) -> None:
        self._names: list[str] = []
        for name, value in kwargs.items():
            self.add_hparam(name, value)

    def add_hparam(self, name: str, value: Any) -> None:
        if getattr(self, name, None) is not None:
            raise ValueError(f"Hyperparameter name is reserved: {name}")
        self._names.append(name)
        setattr(self, name, value)

    def set_hparam(self, name: str, value: Any) -> None:
        if name not in self:
            raise KeyError(name)
        setattr(self, name, float(value) if type(value) is int and type(getattr(self, name)) is float else value)

    def del_hparam(self, name: str) -> None:
        if name in self:
            self._names.remove(name)
            delattr(self, name)

    def override_from_dict(self, values_dict: dict[str, Any]) -> "HParams":
        for name, value in values_dict.items():
            self.set_hparam(name, value)
        return self

    def parse(self, values: str) -> "HParams":
        """Takes overrides such as 'rate=0.1,sizes=[4,2]'."""
        for name, text in re.findall(r"([\w.]+)\s*=\s*(\[[^\]]*\]|[^,\[]*)", values):
            if name not in self:
                raise ValueError(f"Unknown hyperparameter type for {name}")
            old = getattr(self, name)
            kind = type(old[0] if isinstance(old, (list, tuple)) else old)
            parts = re.findall(r"[^\s,\[\]]+", text) if text.startswith("[") else [text]
            parsed = [part in ("true", "True", "1") if kind is bool else kind(part) for part in parts]
            self.set_hparam(name, parsed if text.startswith("[") else parsed[0])
        return self

    def parse_json(self, values_json: str) -> "HParams":
        return self.override_from_dict(json.loads(values_json))

    def to_json(self, indent: Any = None, separators: Any = None, sort_keys: bool = False) -> str:
        return json.dumps(self.values(), indent=indent, separators=separators, sort_keys=sort_keys)

    def values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._names}

    def get(self, key: str, default: Any = None) -> Any:
        return self.values().get(key, default)

    def __contains__(self, key: str) -> bool:
        return key in self._names

    def __str__(self) -> str:
        return str(sorted(self.values().items()))

    def __repr__(self) -> str:
        return f"HParams({self})"
