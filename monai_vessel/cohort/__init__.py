"""Many files at once: segment a folder, measure a folder, and share the work between threads and machines."""
