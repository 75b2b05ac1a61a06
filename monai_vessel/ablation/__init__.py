"""Ablation tables: each is a YAML list of networks, and the papers' own come with the package."""
