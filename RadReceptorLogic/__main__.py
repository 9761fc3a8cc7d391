"""`python -m RadReceptorLogic` is the `radreceptor` command."""

from RadReceptorLogic.cli import main

main(prog_name="radreceptor")
