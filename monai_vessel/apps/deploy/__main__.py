"""The entry point, also of a MONAI Application Package."""

import ctypes
from importlib.metadata import PackageNotFoundError, files


def load_cuda_runtime() -> None:
    """Holoscan links against it even on a CPU, and does not look where pip puts it."""
    for file in files("nvidia-cuda-runtime") or ():
        if file.name.startswith("libcudart.so"):
            ctypes.CDLL(str(file.locate()), ctypes.RTLD_GLOBAL)


if __name__ == "__main__":
    try:
        load_cuda_runtime()
    except PackageNotFoundError:
        raise SystemExit("MONAI Deploy is not installed: pip install 'monai_vessel[deploy]'") from None
    from monai_vessel.apps.deploy.application import main

    raise SystemExit(main())
