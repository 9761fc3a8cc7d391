"""What the images say against an outline. `review` words it. SciPy is avoided: its import would slow a prediction."""
