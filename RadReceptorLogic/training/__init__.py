"""From a cohort's features and labels to a validated model."""
