"""The model file, and predictions and explanations made from it."""
