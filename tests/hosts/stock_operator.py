"""Pass photograph.npy through the SDK's own MonaiBundleInferenceOperator, with each bundle given, into NAME.npy."""

import sys
from pathlib import Path

import numpy as np

from monai_vessel.apps.deploy.__main__ import load_cuda_runtime

load_cuda_runtime()
from monai.deploy.conditions import CountCondition  # noqa: E402
from monai.deploy.core import AppContext, Application, Image, IOType, Operator  # noqa: E402
from monai.deploy.operators.monai_bundle_inference_operator import IOMapping, MonaiBundleInferenceOperator  # noqa: E402


class Source(Operator):
    def setup(self, spec):
        spec.output("image")

    def compute(self, op_input, op_output, context):
        op_output.emit(Image(np.load("photograph.npy").swapaxes(0, 1).copy(), {"original_channel_dim": -1}), "image")


class Sink(Operator):
    def setup(self, spec):
        spec.input("pred")

    def compute(self, op_input, op_output, context):
        np.save(f"{self.name}.npy", op_input.receive("pred").asnumpy().T)


class Stock(Application):
    def compose(self):
        for root in map(Path, sys.argv[1:]):
            infer = MonaiBundleInferenceOperator(
                self,
                app_context=AppContext({}),
                bundle_path=root,
                input_mapping=[IOMapping("image", Image, IOType.IN_MEMORY)],
                output_mapping=[IOMapping("pred", Image, IOType.IN_MEMORY)],
                name=f"infer_{root.name}",
            )
            self.add_flow(Source(self, CountCondition(self, 1), name=f"source_{root.name}"), infer)
            self.add_flow(infer, Sink(self, name=root.name))


Stock().run()
