"""What has been released keeps working. released.json lists it: add to that at a release, and never take from it."""

import dataclasses
import inspect
import json
from pathlib import Path

import pytest
import typer

import threadviz as tv
from threadviz import widgets
from threadviz.cli import app

MADE_BY_THREADVIZ = ("ArrayTrace", "Run", "Sweep", "Trace")  # their constructors are private


def parameters(function):
    """The names in order, with `*` before one that takes only a keyword and `=` after one that has a default."""
    spelt = []
    for each in inspect.signature(function).parameters.values():
        star = "*" if each.kind in (each.KEYWORD_ONLY, each.VAR_KEYWORD) else ""
        optional = each.default is not each.empty or each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        if not each.name.startswith("_"):
            spelt.append(f"{star}{each.name}{'=' if optional else ''}")
    return spelt


def members(owner):
    """The public attributes that a class of ours defines, with the parameters of those that are methods."""
    ours = [base for base in owner.__mro__ if base.__module__.startswith("threadviz")]
    names = {name for base in ours for name in vars(base)}
    names |= {field.name for field in dataclasses.fields(owner)} if dataclasses.is_dataclass(owner) else set()
    for name in sorted(names):
        if not name.startswith("_"):
            member = inspect.getattr_static(owner, name, None)
            yield name, parameters(member) if inspect.isfunction(member) else []


def interface():
    """Each public name, with its parameters or options."""
    found = {}
    for module in (tv, widgets):
        for name in module.__all__:
            thing, path = getattr(module, name), f"{module.__name__}.{name}"
            found[path] = parameters(thing) if callable(thing) and name not in MADE_BY_THREADVIZ else []
            if isinstance(thing, type) and module is tv:
                found |= {f"{path}.{member}": spelt for member, spelt in members(thing)}
    for name, command in typer.main.get_command(app).commands.items():
        found[f"threadviz {name}"] = [each.name for each in command.params if each.param_type_name == "argument"]
        options = (option for each in command.params if each.param_type_name == "option" for option in each.opts)
        found |= {f"threadviz {name} {option}": [] for option in options}
    return found


@pytest.fixture(scope="module")
def released():
    return json.loads(Path(__file__).with_name("released.json").read_text())


def test_every_released_name_takes_what_it_took(released):
    today = interface()
    assert released["interface"].keys() - today.keys() == set()
    for name, before in released["interface"].items():
        by_position = [each for each in before if not each.startswith("*")]
        assert today[name][: len(by_position)] == by_position, name
        assert set(before) <= set(today[name]), name
        assert all(each.endswith("=") for each in today[name] if each not in before), name


def test_the_explorer_keeps_its_attributes_and_its_sliders_classes(released):
    explorer = tv.explore(tv.examples["index-1d"])
    pending, classes = [explorer], set()
    while pending:
        widget = pending.pop()
        classes.update(widget._dom_classes)
        pending += getattr(widget, "children", ())
    assert [name for name in released["explorer"] if not hasattr(explorer, name)] == []
    assert set(released["classes"]) <= classes
    explorer.close()
