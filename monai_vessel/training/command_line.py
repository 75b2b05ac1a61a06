"""Run a config under ``python -m monai.bundle``, and catch the mistakes that this command lets through."""

import difflib
import inspect
import re
import sys
from pathlib import Path
from typing import Any

from monai.bundle import ConfigComponent, ConfigParser, run
from monai.utils import ensure_tuple

from monai_vessel.errors import VesselError, brief_errors, is_bundle_command, print_any_name
from monai_vessel.threads import keep_freed_memory
from monai_vessel.training.config import running_config, running_parser
from monai_vessel.training.own_network import class_of, drop_inherited_arguments

_LOOKALIKES = {"false": "False", "true": "True", "null": "None"}


@brief_errors()
def run_engine(engine_id: str) -> None:
    """Build and run a config's trainer or evaluator.

    Unlike ``$@evaluator.run()`` it covers the building too, so that under ``python -m monai.bundle`` a missing folder
    or an unusable label ends the program with one line, and not with a traceback.

    Args:
        engine_id: the engine's id in the config, such as ``train#trainer``.
    """
    parser = running_parser()
    if is_bundle_command():
        keep_freed_memory()
    if engine_id.startswith("train"):
        drop_inherited_arguments(parser.get(), set(parse_options(sys.argv[1:]) if is_bundle_command() else ()))
    parser.get_parsed_content(engine_id).run()


def check_command_line() -> None:
    """Refuse a mistyped option. It does nothing unless the program is ``python -m monai.bundle``."""
    if not is_bundle_command():
        return
    from fire.parser import DefaultParseValue

    print_any_name()
    options = parse_options(sys.argv[1:])
    if "config_file" not in options:
        return  # the files are named in an --args_file
    files = ensure_tuple(DefaultParseValue(options["config_file"]))
    try:
        check_options(options, ConfigParser.load_config_files(files))
        if "bundle_root" not in options:
            check_root(Path(files[0]), Path(running_config()["bundle_root"]))
    except VesselError as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(2) from error


def parse_options(arguments: list[str]) -> dict[str, str]:
    """The ``--name value`` and ``--name=value`` pairs of a command line."""
    options = {}
    for argument, following in zip(arguments, [*arguments[1:], ""], strict=True):
        if argument == "--":
            break
        if option := re.fullmatch(r"--?([A-Za-z_][^=]*)(?:=(.*))?", argument, re.DOTALL):
            options[option[1].replace("-", "_")] = following if option[2] is None else option[2]
    return options


def check_options(options: dict[str, str], config: dict[str, Any]) -> None:
    """Every option must be a parameter of ``run``, or name something in the config or a component's argument."""
    if target := options.get("network_def#_target_") or options.get("network_def::_target_"):
        config = config | {"network_def": {"_target_": target}}
    for name, value in options.items():
        if value in _LOOKALIKES:
            raise VesselError(f"--{name} {value} would be read as text. Write --{name} {_LOOKALIKES[value]}.")
        node: Any = config | dict.fromkeys(inspect.signature(run).parameters)
        for key in re.split("#|::", name):
            if isinstance(node, list):
                node = {str(index): entry for index, entry in enumerate(node)}
            if not isinstance(node, dict):
                break
            if "_target_" in node and key not in node:
                node = _arguments_of(node, key) | node
            if key not in node:
                nearest = name.replace(key, difflib.get_close_matches(key, node, n=1, cutoff=0)[0])
                raise VesselError(f"There is no option --{name}. Did you mean --{nearest}?")
            node = node[key]


def _arguments_of(component: dict[str, Any], asked: str) -> dict[str, None]:
    """The names that a component takes. One that takes any name checks it by itself."""
    parameters = inspect.signature(class_of(component)).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    return dict.fromkeys([*parameters, *ConfigComponent.non_arg_keys, *[asked] * takes_any])


def check_root(config_file: Path, root: Path) -> None:
    """A bundle that was copied, moved or started from elsewhere must not run with another bundle's weights."""
    own = config_file.resolve().parent.parent
    if (own / "configs" / "pipeline.json").is_file() and own != root.resolve():
        raise VesselError(
            f"The config's bundle_root is {root}, which is not the bundle it is in. Add --bundle_root {own}"
        )
