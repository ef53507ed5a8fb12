"""`help()` tells each public function's keywords and each result's fields, with an example."""

import dataclasses
import inspect
import re

import pytest

import backscope as bs

NAMED = [getattr(bs, name) for name in bs.__all__]
RETURNED = [inspect.signature(each).return_annotation for each in NAMED if inspect.isfunction(each)]
RESULTS = [each for each in RETURNED if dataclasses.is_dataclass(each)]


@pytest.mark.parametrize("public", dict.fromkeys(NAMED + RESULTS), ids=lambda each: each.__name__)
def test_help_is_complete(public):
    text, names = inspect.getdoc(public), []
    if inspect.isfunction(public):
        parameters = inspect.signature(public).parameters.values()
        assert all(each.kind != each.VAR_KEYWORD for each in parameters)
        names = [each.name for each in parameters]
    elif dataclasses.is_dataclass(public):
        names = [each.name for each in dataclasses.fields(public) if each.name[0] != "_"]
    assert ">>>" in text
    prose = re.sub(r"^>>>.*?(\n\n|\Z)", "", text, flags=re.M | re.S)
    assert [name for name in names if not re.search(rf"\b{name}\b", prose)] == []
