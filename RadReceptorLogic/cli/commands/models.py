"""`radreceptor models`."""

import click


@click.command("models")
@click.argument("model", required=False, metavar="[NAME_OR_FILE]")
def command(model: str | None) -> None:
    """List the shipped models, or print one model's card."""
    from RadReceptorLogic.jobs.model_list import list_models, model_card

    if model:
        click.echo(model_card(model))
        return
    for entry in list_models():
        click.echo(f"{entry['name']:<15}{entry['title']}\n{'':<15}{entry.get('problem') or entry['validation']}")
