"""What kind of data it is, where the user has not said."""

import re

import numpy as np

from backscope.data.dataset import Data, as_labels

_CLASS_WORDS = re.compile("class|label|categor|species|digit|type|kind|group|target", re.IGNORECASE)


def with_likely_classes(data: Data) -> Data:
    """A few whole numbers under a name such as "label" are classes. Either way, a note says so."""
    if data.classes or len(data.y_names) > 1 or (data.targets % 1).any():
        return data
    labels, name = as_labels(np.unique(data.y)), data.y_names[0]
    if not 2 <= len(labels) <= min(20, len(data) / 5) or labels == (0, 1):
        return data
    if _CLASS_WORDS.search(name):
        data = data.with_classes(labels)
        note = f"Took the numbers of {name} as class labels; if they are not, pass --no-classes."
    else:
        note = f"Took {name} as a quantity; if its {len(labels)} values are labels, pass --classes."
    return data.replacing(notes=(*data.notes, note))


def is_truth_table(data: Data) -> bool:
    """Whether the rows are each combination of a few values, once. Such data has no noise."""
    levels = [len(np.unique(column[:100_000])) for column in data.inputs.T[:17]]
    if max(levels) > 3 or np.prod(levels) != len(data):
        return False
    return len(np.unique(data.inputs, axis=0)) == len(data)
