"""Carries out a page's code blocks in process. Its rules say what is only checked, and why."""

import ast
import csv
import io
import json
import re
import shlex
import tomllib
from contextlib import redirect_stdout
from itertools import groupby, pairwise
from pathlib import Path

import docs_checks as checks
import pytest

_DATA_FORMATS = {
    "json": json.loads,
    "toml": tomllib.loads,
    "csv": lambda code: list(zip(*csv.reader(code.splitlines()), strict=True)),
    "text": checks.check_text,
}
_OTHER_PROGRAMS = {
    "make": ("it installs, or runs the tests", checks.check_make),
    "pip": ("it installs", checks.check_pip),
    "pytest": ("it runs the tests", checks.check_pytest),
    "hf": ("it needs the hub", checks.check_hf),
    "accelerate": ("it starts several processes", checks.check_accelerate),
    "torchrun": ("it starts several processes", checks.check_torchrun),
    "sbatch": ("it needs Slurm", checks.check_sbatch),
    "wget": ("it downloads", list),
    "curl": ("it needs a running server", list),
}
_CANNOT_RUN = {
    "it downloads": r"^fetch ",
    "it is a benchmark": r"^-m benchmarks",
    "it measures on the development data": r"\bDATA",
    "it names a path outside its folder": r"(^|[ =])(/|~|\.\./)|\$",
}
"""Patterns of the arguments of `radwright` or `python`."""
_OPTIONAL_PACKAGES = {"datasets", "trl", "requests", "httpx"}


class Reader:
    """Follows one page, in the working folder."""

    def __init__(self, stand_ins):
        self._stand_ins = stand_ins
        self._names = {"__name__": "manual"}
        self.only_checked = []

    def follow(self, language, code):
        if language in ("sh", "bash"):
            for pipeline in _pipelines(code):
                piped = ""
                for words in pipeline:
                    piped = self._command(words, piped)
        elif language == "python":
            self._python(code)
        else:
            assert language in _DATA_FORMATS, f"There is no rule for a block of {language}."
            _DATA_FORMATS[language](code)

    def _python(self, code):
        statements = ast.parse(code).body
        if optional := _OPTIONAL_PACKAGES & set(re.findall(r"(?:import|from) (\w+)", code)):
            self.only_checked.append(f"A Python block: it needs {', '.join(sorted(optional))}.")
            return
        for statement in statements:
            constants = (n.value for n in ast.walk(statement) if isinstance(n, ast.Constant))
            self._stand_ins.supply(value for value in constants if isinstance(value, str))
            exec(compile(ast.Module([statement], []), "<manual>", "exec"), self._names)

    def _command(self, words, piped):
        """Returns what it prints."""
        program, arguments = Path(words[0]).name, words[1:]
        if re.match(r"\w+=", words[0]):  # never set, as it may name a real folder
            checks.check_variable(words[0])
            return self._command(arguments, piped) if arguments else ""
        if program == "export":
            return self._command(arguments, piped)
        if program == "echo":
            return " ".join(arguments)
        if program in _OTHER_PROGRAMS:
            reason, check = _OTHER_PROGRAMS[program]
        else:
            assert program in _OWN_PROGRAMS, f"There is no rule for the program {program}."
            run, check = _OWN_PROGRAMS[program]
            if not (reason := _why_not(arguments)):
                return self._run(run, arguments, piped)
        check(arguments)
        self.only_checked.append(f"{shlex.join(words)}: {reason}.")
        return ""

    def _run(self, run, arguments, piped):
        self._stand_ins.supply(
            word for before, word in pairwise(["", *arguments]) if before not in ("-o", "--output")
        )
        with pytest.MonkeyPatch.context() as patch, redirect_stdout(io.StringIO()) as printed:
            patch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(piped.encode())))
            run(arguments)
        return printed.getvalue()


_OWN_PROGRAMS = {
    "radwright": (checks.run_radwright, checks.check_radwright),
    "python": (checks.run_python, checks.check_module),
}


def _why_not(arguments):
    line = " ".join(arguments)
    return next((why for why, pattern in _CANNOT_RUN.items() if re.search(pattern, line)), None)


def _pipelines(code):
    """For each line, the words of each of its commands. An option in brackets is given."""
    for line in code.replace("\\\n", " ").splitlines():
        words = shlex.split(re.sub(r" \[(-.*?)\]", r" \1", line), comments=True)
        yield [list(part) for is_bar, part in groupby(words, "|".__eq__) if not is_bar]
