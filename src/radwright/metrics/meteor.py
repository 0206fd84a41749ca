"""METEOR 1.5 for English. Its Java program aligns each pair, and the arithmetic is done here."""

import atexit
import shutil
import subprocess
import threading
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import ClassVar

import numpy as np

from radwright.core.errors import Unavailable
from radwright.core.settings import Overrides
from radwright.metrics.metric import Floats, Metric, Scale, ratio
from radwright.metrics.reports import References, Reports

# The program's defaults for English, under the names that its paper gives them.
_ALPHA, _BETA, _GAMMA, _DELTA = 0.85, 0.2, 0.6, 0.75
_MATCHER_WEIGHTS = np.array([1.0, 0.6, 0.8, 0.6])  # exact, stem, synonym, paraphrase

_JAVA_OPTIONS = ("-Xmx2G", "-Dfile.encoding=UTF-8", "-Duser.language=en", "-Duser.country=US")
_METEOR_OPTIONS = ("-", "-", "-stdio", "-l", "en", "-norm")
_SEPARATOR = "|||"
_STATISTICS = 23


class Meteor(Metric):
    """The score of the pooled statistics, which is not the mean of the reports' own scores.

    Counts are the weighted lengths and the weighted matches, each for the prediction and then the
    reference, the chunks, and the mean of both sides' matched words.
    """

    scales: ClassVar[Mapping[str, Scale]] = {"meteor": Scale()}
    variant = "java-1.5"

    def __init__(self, settings: Overrides | None = None) -> None:
        super().__init__(settings)
        self._aligner = _shared_aligner(_find_jar(), _find_java())

    def count(self, predictions: Reports, references: References) -> Floats:
        requests = list(map(_request, predictions.tokens, references.tokens))
        answers = {request: self._aligner.ask(request) for request in dict.fromkeys(requests)}
        return _counts(np.array([answers[request] for request in requests]))

    def score(self, totals: Floats) -> dict[str, Floats]:
        written, wanted, right, found, chunks, matched = np.moveaxis(totals, -1, 0)
        precision, recall = ratio(right, written), ratio(found, wanted)
        f_mean = ratio(precision * recall, _ALPHA * precision + (1 - _ALPHA) * recall)
        return {"meteor": f_mean * (1 - _GAMMA * ratio(chunks, matched) ** _BETA)}


def _request(prediction: list[str], reference: list[str]) -> str:
    """One line of the program's protocol, which a line break or a separator in a text derails."""
    texts = (" ".join(tokens).replace(_SEPARATOR, "") for tokens in (reference, prediction))
    return f" {_SEPARATOR} ".join(["SCORE", *(" ".join(text.split()) for text in texts)])


def _counts(statistics: Floats) -> Floats:
    """From the program's answers [pairs, 23], where the two sides alternate."""
    lengths, function_words, matches, chunks, matched = np.split(statistics, [2, 4, 20, 21], axis=1)
    weighted_lengths = _DELTA * (lengths - function_words) + (1 - _DELTA) * function_words
    # Each matcher gives its content words and then its function words.
    weights = np.outer(_MATCHER_WEIGHTS, [_DELTA, 1 - _DELTA]).ravel()
    weighted_matches = weights @ matches.reshape(len(statistics), len(weights), 2)
    # A pair that matches from end to end in one chunk is not fragmented at all.
    whole = (matched == lengths).all(axis=1, keepdims=True) & (chunks == 1)
    return np.column_stack(
        [weighted_lengths, weighted_matches, np.where(whole, 0, chunks), matched.mean(axis=1)]
    )


class _Aligner:
    """The Java program. It is slow to start, so it starts when first asked and then stays."""

    def __init__(self, jar: Path, java: str) -> None:
        self._command = [java, *_JAVA_OPTIONS, "-jar", str(jar), *_METEOR_OPTIONS]
        self._process: subprocess.Popen[bytes] | None = None
        self._turn = threading.Lock()
        atexit.register(self._stop)

    def ask(self, request: str) -> Floats:
        with self._turn:
            try:
                return self._exchange(request)
            except BaseException:
                self._stop()  # or an answer left unread would be taken for the next pair's
                raise

    def _exchange(self, request: str) -> Floats:
        # Java's own errors are dropped, since they may quote a report.
        process = self._process = self._process or subprocess.Popen(
            self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        assert process.stdin and process.stdout
        with suppress(OSError, ValueError):
            process.stdin.write(request.encode(errors="replace") + b"\n")
            process.stdin.flush()
            answer = np.array(process.stdout.readline().split(), np.float64)
            if len(answer) == _STATISTICS:
                return answer
        raise Unavailable(
            "METEOR's Java program gave no answer. It needs 2 GB of free memory. "
            f"To see its own message, run: {subprocess.list2cmdline(self._command)}"
        )

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:
                process.kill()


_shared_aligner = cache(_Aligner)


def _find_jar() -> Path:
    package = find_spec("pycocoevalcap")
    for folder in (package and package.submodule_search_locations) or []:
        if (jar := Path(folder, "meteor", "meteor-1.5.jar")).is_file():
            return jar
    raise Unavailable("METEOR needs Java and an extra. In a clone: pip install '.[meteor]'")


def _find_java() -> str:
    java = shutil.which("java")
    # macOS has a `java` even where none is installed.
    if not java or subprocess.run([java, "-version"], capture_output=True, check=False).returncode:
        raise Unavailable(
            "METEOR needs Java. Install a runtime such as OpenJDK, with java on PATH."
        )
    return java
