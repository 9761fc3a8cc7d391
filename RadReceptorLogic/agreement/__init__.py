"""How far outlines, and the features measured in them, agree."""
