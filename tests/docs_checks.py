"""Checks of commands that cannot run in a test. Each fails if the command could not run at all."""

import inspect
import re
import runpy
import shlex
import sys
import tomllib
from argparse import ArgumentParser
from contextlib import suppress

import pytest
from docs_pages import ROOT, read_page
from pydantic import TypeAdapter

import radwright
from radwright.cli.program import app
from radwright.core.settings import PRESETS, Settings
from radwright.workflows.methods import used_settings


class Parsed(Exception):
    """Stops a program once its arguments are read."""


def run_radwright(arguments):
    assert not app(arguments, prog_name="radwright", standalone_mode=False)


def run_python(arguments):
    """`-c CODE`, `-m MODULE ...` or `SCRIPT ...`"""
    first, *rest = arguments
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", rest if first == "-m" else arguments)
        if first == "-c":
            exec(rest[0], {})
        elif first == "-m":
            patch.delitem(sys.modules, rest[0], raising=False)
            runpy.run_module(rest[0], run_name="__main__")
        else:
            runpy.run_path(str(ROOT / first), run_name="__main__")


def check_radwright(arguments):
    name = {"import": "import_studies"}.get(arguments[0], arguments[0].replace("-", "_"))
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Parsed):
        patch.setitem(vars(radwright), name, _checking(getattr(radwright, name)))
        run_radwright(arguments)


def _checking(command):
    """A command's Python function, which only checks its arguments."""

    def check(*arguments, **options):
        inspect.signature(command).bind(*arguments, **options)
        _all_among([options.get("preset", "default")], PRESETS)
        used_settings(options.get("method"), {})  # refuses an unknown method
        for name, value in (options.get("settings") or {}).items():
            _check_setting(name, value)
        raise Parsed

    return check


def _check_setting(name, value):
    section, _, field = re.sub(r"^stage\d+", "train", name).partition(".")
    kinds = [kind for kind in _subclasses(Settings) if getattr(kind, "section", "") == section]
    for kind in (kind for kind in kinds if field in kind.model_fields):
        with suppress(ValueError):
            return TypeAdapter(kind.model_fields[field].rebuild_annotation()).validate_python(value)
    raise AssertionError(f"No setting {name} takes {value!r}.")


def _subclasses(kind):
    return [each for child in kind.__subclasses__() for each in (child, *_subclasses(child))]


def check_module(arguments):
    """`-m MODULE ...`, by its own argparse parser, if it has one."""
    module = arguments[1]
    source = read_page("benchmarks/suite.py" if module == "benchmarks" else _file_of(module))
    if "ArgumentParser" not in source:
        assert '__name__ == "__main__"' in source, f"{module} is not a program."
        return

    def stop_after(parse):
        def stop(parser):
            raise Parsed(parse(parser))

        return stop

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Parsed) as stopped:
        for name in ("parse_args", "parse_intermixed_args"):
            patch.setattr(ArgumentParser, name, stop_after(getattr(ArgumentParser, name)))
        run_python(arguments)
    if module == "benchmarks":
        _all_among(stopped.value.args[0].names, sys.modules["benchmarks.suite"].NAMES)


def _file_of(module):
    return f"{module.replace('.', '/')}.py"


def _all_among(names, choices):
    assert set(names) <= set(choices), f"{names} are not all among {list(choices)}."


def check_make(arguments):
    _all_among(arguments, re.findall(r"^(\w+):", read_page("Makefile"), re.MULTILINE))


def check_pip(arguments):
    extras = tomllib.loads(read_page("pyproject.toml"))["project"]["optional-dependencies"]
    assert arguments[0] == "install"
    for names in re.findall(r"\[(.*?)\]", " ".join(arguments)):
        _all_among(names.split(","), extras)


def check_pytest(arguments):
    for path in (word.partition("::")[0] for word in arguments if word.startswith("tests")):
        assert (ROOT / path).exists(), f"There is no {path}."


def check_variable(assignment):
    name = assignment.partition("=")[0]
    if name.startswith("RADWRIGHT_"):
        sources = (path.read_text("utf-8") for path in ROOT.glob("src/**/*.py"))
        assert any(f'"{name}"' in source for source in sources), f"Nothing reads {name}."


def check_text(code):
    assert not re.search(r"^(radwright|python) ", code, re.MULTILINE), (
        "It is a command: mark it sh."
    )


def check_accelerate(arguments):
    from accelerate.commands.launch import launch_command_parser

    assert arguments[0] == "launch"
    _check_launched(launch_command_parser(), arguments[1:])


def check_torchrun(arguments):
    from torch.distributed.run import get_args_parser

    _check_launched(get_args_parser(), arguments)


def _check_launched(parser, arguments):
    # A variable of the shell stands for a number or a name, and "1" is both.
    asked = parser.parse_args(["1" if word.startswith("$") else word for word in arguments])
    assert (asked.module, asked.training_script) == (True, "radwright")
    check_radwright(asked.training_script_args)


def check_sbatch(arguments):
    """The job's script must hold one `accelerate launch`, which is checked."""
    script = read_page(arguments[0]).replace("\\\n", " ")
    (command,) = re.findall(r"accelerate (launch [^'\n]*)", script)
    check_accelerate(shlex.split(command))


def check_hf(arguments):
    from huggingface_hub.cli.hf import app as hf

    command, context = hf, None
    while hasattr(command, "get_command"):
        context = command.context_class(command, context)
        command, arguments = command.get_command(context, arguments[0]), arguments[1:]
        if hasattr(command, "materialize"):  # it loads each command when that is chosen
            command = command.materialize()
    command.make_context("hf", arguments, context)
