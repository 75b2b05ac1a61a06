"""Make a finished run a shipped bundle's model: ``python -m tools.release NAME RUN [DATA DRIVE]``.

``general``, ``efdg`` and ``gcc`` need the two folders, for ``tools.calibration``. The others keep their thresholds.
"""

import sys
from pathlib import Path

from monai_vessel.inference.bundle import ANATOMY_MODELS, DEFAULT_MODEL, Bundle, shipped_bundles
from monai_vessel.inference.export import export_onnx
from tools import calibration
from tools.recipes import PAPERS

if __name__ == "__main__":
    name, (run, *folders) = sys.argv[1], map(Path, sys.argv[2:])
    root, pipeline = shipped_bundles()[name], Bundle(run).pipeline
    if name in (DEFAULT_MODEL, *PAPERS):
        choose = calibration.with_true_widths if pipeline.wall else calibration.with_best_f1
        pipeline = choose(run, calibration.groups(*folders))
    (root / "models").mkdir(exist_ok=True)
    (root / "models" / "model.pt").write_bytes((run / "models" / "model.pt").read_bytes())
    (root / "configs" / "pipeline.json").write_text(pipeline.to_json())
    if name in (DEFAULT_MODEL, *ANATOMY_MODELS):
        (root / "models" / "model.onnx").write_bytes(export_onnx(Bundle(root)))
