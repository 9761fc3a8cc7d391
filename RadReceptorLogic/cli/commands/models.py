import click


@click.command("models")
@click.argument("model", required=False, metavar="[NAME_OR_FILE]")
def command(model: str | None) -> None:
    """List the shipped models, or print one model's card."""
    from RadReceptorLogic.jobs.model_list import list_models
    from RadReceptorLogic.models.card import card_text
    from RadReceptorLogic.models.model import load_model

    if model:
        click.echo(card_text(load_model(model)))
        return
    for entry in list_models():
        click.echo(f"{entry['name']:<15}{entry['title']}\n{'':<15}{entry.get('problem') or entry['validation']}")
