"""The structures of the retina."""
