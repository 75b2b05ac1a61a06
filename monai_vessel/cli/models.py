"""``monai-vessel models``"""

from monai_vessel.cli.messages import say


def models() -> None:
    """List the models that come with the package."""
    from monai_vessel.inference.bundle import DEFAULT_MODEL, Bundle, shipped_bundles

    for name, root in shipped_bundles().items():
        metadata = Bundle(name).config("metadata")
        say(f"{name}{' (default)' if name == DEFAULT_MODEL else ''}: {metadata['description']}")
        say(f"  trained on: {metadata['data_source']}")
        say(f"  bundle:     {root}\n  model card: {root / 'docs' / 'README.md'}")
