"""Let a training config take any network: a class of another library, or one from a file of the user's."""

import hashlib
import inspect
import json
import sys
import sysconfig
from pathlib import Path
from pydoc import locate
from typing import Any

from monai.bundle import ConfigComponent

from monai_vessel.errors import VesselError

_CHANNELS = ("in_channels", "out_channels")
_SCRIPTS = "scripts"
_FIND_SCRIPTS = f"$monai_vessel.inference.bundle.find_scripts(@bundle_root + '/{_SCRIPTS}')"


def class_of(component: dict[str, Any]) -> Any:
    """What a config's ``_target_`` names."""
    name = ConfigComponent(component).resolve_module_name()
    if (found := locate(name) if isinstance(name, str) else name) is None:
        raise VesselError(f"There is no class {name}. Its file has to be in the working directory, or installed.")
    return found


def drop_inherited_arguments(config: dict[str, Any], given: set[str]) -> None:
    """Where only ``network_def#_target_`` was replaced, remove the arguments that are the old class's.

    The numbers of channels stay if the new class takes them.

    Args:
        config: the running config, which is changed in place.
        given: the options that are known to have been set.
    """
    if not (file := Path(config["bundle_root"], "configs", "train.json")).is_file():
        return
    old, new = json.loads(file.read_bytes())["network_def"], config["network_def"]
    if not isinstance(new, dict) or new.get("_target_") == old["_target_"] or not new.keys() >= old.keys():
        return
    taken = inspect.signature(class_of(new)).parameters
    for name, value in old.items():
        is_given = new[name] != value or not given.isdisjoint(f"network_def{mark}{name}" for mark in ("#", "::"))
        if not is_given and not (name in _CHANNELS and name in taken):
            del new[name]


def with_own_copy(network: dict[str, Any], root: Path) -> dict[str, Any]:
    """A network's definition for the run folder ``root``. A class from a lone file of the user's is copied there.

    The copy is named after its content, so that runs with different versions of one file can share a process.
    """
    target = class_of(network)
    module = sys.modules[target.__module__]
    file = Path(getattr(module, "__file__", None) or "")
    is_installed = any(file.is_relative_to(sysconfig.get_path(name)) for name in ("purelib", "platlib"))
    if module.__name__ != file.stem or is_installed:
        return network
    ending = "_" + hashlib.sha256(source := file.read_bytes()).hexdigest()[:8]
    name = file.stem.removesuffix(ending) + ending
    (root / _SCRIPTS).mkdir(exist_ok=True)
    (root / _SCRIPTS / f"{name}.py").write_bytes(source)
    return network | {"_target_": f"{name}.{target.__qualname__}", "_requires_": _FIND_SCRIPTS}
