"""Score folders of predictions against labels, without torch."""
