"""Running work in the worker process without blocking the window."""
