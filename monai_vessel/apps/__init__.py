"""The hosts: MONAI Label and MONAI Deploy. Each needs its own extra, in an environment of its own."""
