"""Turns documents into rows of word ids."""

import collections
import pickle
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

_WORD = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Z][a-z]+(?=[A-Z])|['\w\-]+")


def _tokenize(documents: Iterable[str]) -> Iterator[list[str]]:
    return (_WORD.findall(document) for document in documents)


class _Vocabulary:
    """Numbers words from 1 as they come. 0 is for those that it doesn't know once frozen."""

    def __init__(self) -> None:
        self._mapping, self._reverse_mapping = {"<UNK>": 0}, ["<UNK>"]
        self._freq: dict[str, int] = collections.defaultdict(int)
        self._freeze = False

    def __len__(self) -> int:
        return len(self._mapping)

    def freeze(self, freeze: bool = True) -> None:
        self._freeze = freeze

    def get(self, category: str) -> int:
        if category not in self._mapping and not self._freeze:
            self._mapping[category] = len(self._mapping)
            self._reverse_mapping.append(category)
        return self._mapping.get(category, 0)

    def add(self, category: str, count: int = 1) -> None:
        if self.get(category):
            self._freq[category] += count

    def trim(self, min_frequency: int) -> None:
        """Keeps the words seen more than `min_frequency` times, and renumbers them, commonest first."""
        ranked = sorted(sorted(self._freq), key=self._freq.__getitem__, reverse=True)
        self._reverse_mapping = ["<UNK>", *(word for word in ranked if self._freq[word] > min_frequency)]
        self._mapping = {word: number for number, word in enumerate(self._reverse_mapping)}

    def reverse(self, class_id: int) -> str:
        return self._reverse_mapping[class_id]


class VocabularyProcessor:
    def __init__(
        self, max_document_length: int, min_frequency: int = 0, vocabulary: Any = None, tokenizer_fn: Any = None
    ) -> None:
        self.max_document_length, self.min_frequency = max_document_length, min_frequency
        self.vocabulary_, self._tokenizer = vocabulary or _Vocabulary(), tokenizer_fn or _tokenize

    def fit(self, raw_documents: Any, unused_y: Any = None) -> "VocabularyProcessor":
        for words in self._tokenizer(raw_documents):
            for word in words:
                self.vocabulary_.add(word)
        if self.min_frequency > 0:
            self.vocabulary_.trim(self.min_frequency)
        self.vocabulary_.freeze()
        return self

    def transform(self, raw_documents: Any) -> Iterator[Any]:
        """For each document, its word ids, cut or padded with zeros to max_document_length."""
        for words in self._tokenizer(raw_documents):
            ids = [self.vocabulary_.get(word) for word in list(words)[: self.max_document_length]]
            yield np.array(ids + [0] * (self.max_document_length - len(ids)), np.int64)

    def fit_transform(self, raw_documents: Any, unused_y: Any = None) -> Iterator[Any]:
        return self.fit(raw_documents).transform(raw_documents)

    def reverse(self, documents: Any) -> Iterator[str]:
        return (" ".join(map(self.vocabulary_.reverse, ids)) for ids in documents)

    def save(self, filename: Any) -> None:
        with open(filename, "wb") as file:
            pickle.dump(self, file)

    @classmethod
    def restore(cls, filename: Any) -> Any:
        """Reads what `save` wrote, here or on TensorFlow 1."""
        moved = {"VocabularyProcessor": cls, "CategoricalVocabulary": _Vocabulary, "tokenizer": _tokenize}

        class Unpickler(pickle.Unpickler):
            def find_class(self, module: str, name: str) -> Any:
                return (
                    moved[name]
                    if module.startswith("tensorflow") and name in moved
                    else super().find_class(module, name)
                )

        with open(filename, "rb") as file:
            return Unpickler(file).load()
