"""The config that is being run."""

import inspect
from typing import Any

from monai.bundle import ConfigParser


def running_parser() -> ConfigParser:
    """The parser of the config that calls this.

    MONAI hands a component its arguments and nothing else. A run has to record the whole config, however it was put
    together (by the command line, ``monai.bundle.run`` or a host), and the parser is the one place that has it. Stored
    run folders call :func:`running_config` without arguments, so the parser can only be found on the call stack.
    """
    frame = inspect.currentframe()
    while frame:
        if isinstance(parser := frame.f_locals.get("self"), ConfigParser):
            return parser
        frame = frame.f_back
    raise RuntimeError("This has to be called from a bundle's config.")


def running_config() -> dict[str, Any]:
    """The raw content of the config that calls this, overlays and overrides included."""
    return {key: value for key, value in running_parser().get().items() if key != "_meta_"}


def is_demo(config: dict[str, Any]) -> bool:
    """Whether a training config has been given no data, by its settings or as a list in place of its own.

    Args:
        config: as :func:`running_config` gives it.
    """
    has_own_list = isinstance(config["train"]["dataset"]["data"], str)
    return has_own_list and all(config.get(key) is None for key in ("dataset_dir", "data_list", "data_set"))
