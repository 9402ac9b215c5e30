"""What the commands return: a report for people, and its data for programs."""

from __future__ import annotations

import json
import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from laptime import _core
from laptime._errors import Error, issue_warnings
from laptime._notebook import as_iframe

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]

_FORMATS = {".txt": "text", ".json": "json", ".csv": "csv", ".md": "md", ".html": "html"}


def _is_table(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(row, dict) for row in value)


def _flattened(row: Row) -> Row:
    """Makes the members of nested objects columns too, as CSV does."""
    flat: Row = {}
    for key, value in row.items():
        if isinstance(value, dict):
            flat.update(_flattened(value))
        else:
            flat[key] = value
    return flat


class Result:
    """Prints as the command does. `result["key"]` is a member of the command's JSON."""

    _main_table: ClassVar[str]

    def __init__(self, report: _core.Report) -> None:
        self._report = report

    @cached_property
    def _data(self) -> Row:
        return self.to_dict()

    def to_dict(self) -> Row:
        """Returns a new copy of what `--format json` gives."""
        data: Row = json.loads(self._report.json())
        return data

    def __getitem__(self, key: str) -> Any:
        return self._data[key]

    @property
    def warnings(self) -> list[dict[str, str]]:
        """The warnings, each with a `code` and a `message`."""
        return list(self["warnings"])

    @property
    def tables(self) -> list[str]:
        """The names that `to_frame` takes."""
        return [key for key, value in self._data.items() if _is_table(value)]

    def to_frame(self, table: str | None = None) -> pd.DataFrame:
        """Returns one of the `tables`, by default the one that CSV gives. Unknowns are `pd.NA`."""
        try:
            import pandas as pd
        except ImportError as error:
            raise ImportError("to_frame needs pandas: pip install pandas") from error
        name = table or self._main_table
        if name not in self.tables:
            raise Error(f"this report has no table {name!r}; it has {', '.join(self.tables)}")
        rows = [_flattened(row) for row in self[name]]
        columns = {}
        for key in dict.fromkeys(key for row in rows for key in row):
            values = [row.get(key) for row in rows]
            # Left to itself, pandas would turn a column of times with a gap into floats.
            columns[key] = pd.Series(values, dtype=_dtype_of(key, values))
        return pd.DataFrame(columns)

    def to_markdown(self) -> str:
        return self._report.markdown()

    def to_html(self) -> str:
        """Returns the page that `-o report.html` writes."""
        return self._report.html()

    def to_csv(self, table: str | None = None) -> str:
        return self._report.csv(table or "")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the report in the format that the ending implies. Markdown gets its figure too."""
        ending = Path(path).suffix.lower()
        if ending not in _FORMATS:
            raise Error(f"{path}: its ending implies no format; use {', '.join(_FORMATS)}")
        issue_warnings(self._report.save(os.fsencode(path), _FORMATS[ending]), stacklevel=2)

    def __repr__(self) -> str:
        return self._report.text().rstrip("\n")

    def _repr_markdown_(self) -> str:
        return self.to_markdown()

    def _repr_html_(self) -> str:
        return as_iframe(self.to_html(), repr(self))


def _dtype_of(key: str, values: list[Any]) -> str:
    """Returns a pandas type for the column that can also hold missing values."""
    types = {type(value) for value in values if value is not None}
    if key == "ns" or key.endswith("_ns"):
        return "Int64"
    # These are means over steps, so they are whole numbers only by chance.
    if types == {int} and key not in ("calls", "flops", "bytes"):
        return "Int64"
    if types and types <= {int, float}:
        return "Float64"
    if types == {bool}:
        return "boolean"
    if types == {str}:
        return "string"
    return "object"


class Analysis(Result):
    """Where one run's time went."""

    _main_table = "ledger"

    @property
    def step_ns(self) -> int:
        return int(self["steps"]["step_ns"])

    @property
    def findings(self) -> list[Row]:
        """The things to fix, in order of the time that each could save."""
        return list(self["findings"])


class Diff(Result):
    """Why run B is slower, or faster, than run A."""

    _main_table = "lines"

    @property
    def verdict(self) -> str:
        """`same`, `slower`, `faster` or `unsure`, said of B."""
        return str(self["verdict"])

    @property
    def delta_ns(self) -> int | None:
        """B's step minus A's. It is unknown for logs that have only rates."""
        delta: int | None = self["delta_ns"]
        return delta

    @property
    def ratio(self) -> float | None:
        ratio: float | None = self["ratio"]
        return ratio

    @property
    def causes(self) -> list[Row]:
        """The causes, the most telling first. They sum to `delta_ns`."""
        return list(self["causes"])

    @property
    def passed(self) -> bool:
        """Whether the gate that `fail_above` set was passed."""
        if self["gate"] is None:
            raise Error("there is no gate; give diff a limit with fail_above")
        return bool(self["gate"]["passed"])


class Comparison(Result):
    """Several runs side by side."""

    _main_table = "rows"

    @property
    def rows(self) -> list[Row]:
        return list(self["rows"])


class History(Result):
    """Many runs in order, and their lasting changes."""

    _main_table = "changes"

    @property
    def runs(self) -> list[Row]:
        return list(self["runs"])

    @property
    def changes(self) -> list[Row]:
        return list(self["changes"])


class Prediction(Result):
    """A step that was predicted, and not measured."""

    _main_table = "ledger"

    @property
    def step_ns(self) -> int:
        return int(self["step_ns"])

    @property
    def interval_ns(self) -> tuple[int, int]:
        """It should hold the true step in about nine cases of ten."""
        return int(self["low_ns"]), int(self["high_ns"])


class Steps(Result):
    """What a log's steps say."""

    _main_table = "rows"

    @property
    def step_ns(self) -> int | None:
        """The mean of the steady steps. It is unknown for a log that has only rates."""
        step: int | None = self["steps"]["step_ns"]
        return step

    @property
    def warmup(self) -> int:
        return int(self["steps"]["warmup"])


class Bench(Result):
    """Operators' times, and how their outputs compared with the reference."""

    _main_table = "rows"

    @property
    def rows(self) -> list[Row]:
        return list(self["rows"])

    @property
    def passed(self) -> bool:
        """Whether no row failed. A row that was blocked or ran out of memory has not failed."""
        return not any(row["status"] in ("fail", "timeout") for row in self["rows"])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Under a launcher only the first rank has rows, and the others write nothing."""
        if self.rows:
            super().save(path)
