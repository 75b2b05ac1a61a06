"""Keep patients out of the hosts' logs."""

import logging
import warnings


def log_no_patients() -> None:
    """Silence the libraries that log file names and DICOM values, which often hold a patient's name or number."""
    for name in ("monailabel", "task_train", "task_batch_infer", "task_scoring", "pydicom", "timeloop"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    warnings.filterwarnings("ignore", module="pydicom")
