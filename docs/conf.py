"""Sphinx builds the API reference from the docstrings: ``sphinx-build -W docs build/reference``."""

from monai_vessel import __version__

project = "monai_vessel"
version = release = __version__
copyright = "The monai_vessel authors"
root_doc = "reference"
extensions = ["sphinx.ext.autodoc", "sphinx.ext.napoleon"]
autodoc_default_options = {"members": True, "special-members": "__call__"}
autodoc_inherit_docstrings = False
autodoc_typehints = "none"
napoleon_use_ivar = True
nitpicky = True  # a reference to a name that is not documented is an error
