"""Keep patients out of the hosts' logs."""

import logging
import warnings


def log_no_patients() -> None:
    """Silence the libraries that log file names and DICOM values, which often hold a patient's name or number."""
    for name in ("monailabel", "task_train", "task_batch_infer", "task_scoring", "pydicom"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    logging.getLogger("timeloop").disabled = True  # it sets its own level
    warnings.filterwarnings("ignore", module="pydicom")
