"""What reading found out: the kind of each file, and the problems that did not stop it."""

from collections import Counter
from dataclasses import dataclass, field

from nercrf.core.errors import notices, place
from nercrf.core.result import Result


@dataclass(frozen=True, slots=True)
class Problem(Result):
    kind: str
    file: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{place(self.file, self.line)}: {self.message}"


@dataclass
class Findings:
    detected: dict[str, list[str]] = field(default_factory=dict)
    """For `format`, `scheme`, `encoding`, `columns` and `evidence`, the values met."""
    problems: list[Problem] = field(default_factory=list)

    def detect(self, key: str, value: str) -> None:
        if value not in self.detected.setdefault(key, []):
            self.detected[key].append(value)

    def get(self, key: str) -> str | None:
        return ", ".join(self.detected.get(key, ())) or None

    def report(self, kind: str, file: str, line: int, message: str) -> None:
        self.problems.append(Problem(kind, file, line, message))


@dataclass
class LiveFindings(Findings):
    """For a stream: each kind of problem is announced when it is first met, and none is kept."""

    announced: set[str] = field(default_factory=set)

    def report(self, kind: str, file: str, line: int, message: str) -> None:
        if kind not in self.announced:
            self.announced.add(kind)
            notices.warning("%s", Problem(kind, file, line, message))


def announce(problems: list[Problem]) -> None:
    """One notice for each kind of problem: its first case, and how many there are."""
    counts = Counter(problem.kind for problem in problems)
    for problem in problems:
        if count := counts.pop(problem.kind, 0):
            more = f" ({count} cases of {problem.kind}; `nercrf inspect` lists them)" if count > 1 else ""
            notices.warning("%s%s", problem, more)
