"""``python -m monai_vessel`` is ``monai-vessel``."""

from monai_vessel.cli import app

if __name__ == "__main__":
    app(prog_name="monai-vessel")
