"""A study's results folder: which results belong to which photograph, and keeping all of them current.

A run lists its ``inputs``, gives each one a ``record`` (``matching``), brings that photograph's files up to date
(``update``), and rewrites the table and the report for the whole folder (``summary``).
"""
