"""The profiler's settings, and the four places that they come from."""

import difflib
import math
import numbers
import os
import typing
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from laptime._errors import Error
from laptime.profiler._messages import print_message

Config = str | os.PathLike[str] | Mapping[str, Any] | object
Overrides = str | Iterable[str]

_PREFIX = "LAPTIME_"
_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True}
_BOOLEANS |= {"false": False, "no": False, "off": False, "0": False}
_MAXDIFFUSION_SETTINGS = ("enable_profiler", "skip_first_n_steps_for_profiler", "profiler_steps")
# MaxDiffusion's and MaxText's names for some settings. The profiler's own name has priority.
_ALIASES = {
    "total_steps": ("max_train_steps", "steps"),
    "output_dir": ("base_output_directory",),
}
# How alike a name must be to count as a misspelt setting. It is high, because a trainer's own names
# are often near the profiler's.
_MIN_TYPO_SIMILARITY = 0.92
_TYPE_DESCRIPTIONS = {
    str: "text",
    bool: "true or false",
    int: "a whole number",
    float: "a number above 0",
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The settings of a `StepProfiler`. docs/python.md describes each."""

    enable_profiler: bool = False
    skip_first_n_steps_for_profiler: int = 5
    profiler_steps: int = 10
    log_steps: bool | None = None
    total_steps: int | None = None
    output_dir: str = "laptime-profile"
    run_name: str = ""
    framework: str | None = None
    tflops_per_step: float | None = None
    tokens_per_step: float | None = None
    compute_dtype: str = "bf16"
    peak_tflops: float | None = None
    wait_for_stages: bool = False
    with_stack: bool = False
    profile_memory: bool = False

    @property
    def logs(self) -> bool:
        if self.log_steps is None:
            return self.enable_profiler
        return self.log_steps

    @property
    def folder(self) -> str:
        if not self.run_name:
            return self.output_dir
        return f"{self.output_dir.rstrip('/')}/{self.run_name}"


# Each setting's own type, then NoneType if it may be unset.
_TYPES = {
    name: typing.get_args(hint) or (hint,) for name, hint in typing.get_type_hints(Settings).items()
}


def _to_number(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, str | numbers.Real):
        return None
    try:
        number = float(value)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _convert(value: object, kind: type) -> object | None:
    """Returns `value` as that type, or None if it is not clearly of that type."""
    if kind is bool:
        return _BOOLEANS.get(str(value).lower())
    if kind is str:
        if isinstance(value, os.PathLike):
            path: object = os.fspath(value)
            return path
        if isinstance(value, str | int) and not isinstance(value, bool):
            return str(value)
        return None
    number = _to_number(value)
    if number is None:
        return None
    if kind is int:
        return int(number) if number.is_integer() else None
    return number if number > 0 else None


def _normalize(name: str, value: object) -> object:
    if isinstance(value, str):
        return value.strip()
    if name == "compute_dtype":  # It may be a framework's own type.
        return getattr(value, "__name__", str(value))
    return value


def _means_unset(name: str, value: object) -> bool:
    if type(None) not in _TYPES[name]:
        return False
    if name == "framework" and value == "none":  # This names the loop that has no framework.
        return False
    if name == "total_steps" and str(value) in ("-1", "0"):  # Trainers write these for no limit.
        return True
    return str(value).lower() in ("", "none", "null")


def _parse(name: str, given: object, origin: str) -> object:
    value = _normalize(name, given)
    if _means_unset(name, value):
        return None
    kind = _TYPES[name][0]
    converted = _convert(value, kind)
    if converted is None:
        raise Error(f"{origin}: {name} is {value!r}, and must be {_TYPE_DESCRIPTIONS[kind]}")
    return converted


def _parse_known(values: Mapping[str, object], origin: str) -> dict[str, object]:
    """Parses the profiler's settings. Other names are the trainer's, or else typos."""
    not_given = _TYPES.keys() - values.keys()
    for name in values.keys() - _TYPES.keys():
        for meant in difflib.get_close_matches(
            name.lower(), not_given, n=1, cutoff=_MIN_TYPO_SIMILARITY
        ):
            print_message(f"{origin}: {name} is no setting of the profiler; did you mean {meant}?")
    return {name: _parse(name, values[name], origin) for name in _TYPES if name in values}


def _read_yaml(path: Path) -> Mapping[str, Any]:
    import yaml

    try:
        loaded = yaml.safe_load(path.read_bytes())
    except OSError as error:
        raise Error(f"{path}: cannot be opened: {error.strerror}") from None
    except yaml.YAMLError as error:
        raise Error(f"{path}: is not YAML: {' '.join(str(error).split())}") from None
    if loaded is not None and not isinstance(loaded, dict):
        raise Error(f"{path}: must map names to values, as in 'enable_profiler: true'")
    return loaded or {}


def _from_config(config: Config, seen: tuple[Path, ...] = ()) -> dict[str, object]:
    """`seen` holds the files that led here through `base_config`, so that a cycle ends."""
    origin, inherited = "config", {}
    if isinstance(config, str | os.PathLike):
        path = Path(config).expanduser()
        origin, config = str(path), _read_yaml(path)
        if (base := config.get("base_config")) and path.resolve() not in seen:
            inherited = _from_config(path.parent / str(base), (*seen, path.resolve()))
    if isinstance(config, Mapping):
        values = {str(name): value for name, value in config.items()}
    else:
        names = [*_TYPES, *(name for others in _ALIASES.values() for name in others)]
        values = {name: _attribute(config, name) for name in names}
    usable = {name: value for name, value in values.items() if not _has_other_meaning(name, value)}
    return inherited | _from_trainer(usable, origin)


def _attribute(config: object, name: str) -> object:
    try:
        return getattr(config, name)
    except (AttributeError, KeyError, ValueError):  # MaxDiffusion's config raises the last
        return None


def _is_count(value: object) -> bool:
    return str(value).isdecimal() and int(str(value)) > 0


def _has_other_meaning(name: str, value: object) -> bool:
    """Whether the name is the profiler's but the setting is the trainer's: `log_steps: 100`."""
    if name in _MAXDIFFUSION_SETTINGS or name not in _TYPES:
        return False
    if name == "log_steps":
        return str(value).isdigit()
    if name == "framework":
        return str(value) not in ("torch", "jax", "none")
    value = _normalize(name, value)
    return not _means_unset(name, value) and _convert(value, _TYPES[name][0]) is None


def _from_trainer(values: Mapping[str, object], origin: str) -> dict[str, object]:
    """Resolves aliases, and drops the empty values that a trainer writes for what is not set."""
    given = {name: value for name, value in values.items() if value is not None and str(value)}
    for name, others in _ALIASES.items():
        for other in others:
            if other in given and (name != "total_steps" or _is_count(given[other])):
                given.setdefault(name, given[other])
    return _parse_known(given, origin)


def _from_overrides(overrides: Overrides) -> dict[str, object]:
    """An override is name=value, --name value, or --name for true."""
    words = overrides.split() if isinstance(overrides, str) else list(overrides)
    values = {}
    for word, following in zip(words, [*words[1:], "--"], strict=False):
        name, equals, value = word.partition("=")
        name = name.strip().lstrip("-").replace("-", "_")
        if name == "log_steps" and (value or following).isdigit() and int(value or following) > 1:
            continue  # This is the trainer's logging interval.
        if equals:
            values[name] = value
        elif word.startswith("--") and name in _TYPES:
            is_flag = _TYPES[name][0] is bool and following.lower() not in _BOOLEANS
            values[name] = "true" if is_flag else following
    return _from_trainer(values, "overrides")


def _from_environment() -> dict[str, object]:
    values: dict[str, object] = {}
    for variable, value in os.environ.items():
        name = variable.removeprefix(_PREFIX).lower()
        if variable.startswith(_PREFIX) and value.strip():
            values |= _parse_known({name: value}, variable)
    return values


def gather_settings(
    config: Config | None, overrides: Overrides, arguments: Mapping[str, Any]
) -> Settings:
    """Merges the config, arguments, environment and overrides. Later ones take priority."""
    values: dict[str, Any] = {} if config is None else _from_config(config)
    values |= _parse_known({k: v for k, v in arguments.items() if v is not None}, "StepProfiler")
    values |= _from_environment() | _from_overrides(overrides)
    return Settings(**values)
