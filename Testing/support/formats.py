"""The layout of a JSON format, to hold today's output against a stored sample."""


def fields(value, path=""):
    """The path of every field, with the items of a list taken together."""
    if isinstance(value, dict):
        return {path}.union(*(fields(inner, f"{path}/{key}") for key, inner in value.items()))
    return {path}.union(*(fields(item, path) for item in value)) if isinstance(value, list) else {path}
