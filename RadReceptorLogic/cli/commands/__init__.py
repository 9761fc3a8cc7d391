"""One module a subcommand, each defining ``command``. Heavy imports stay inside the functions."""
