"""The MONAI Label app that ``monai-vessel label`` serves."""
