"""The MONAI Deploy application: ``python -m monai_vessel.apps.deploy -i STUDY -o DIR``."""
