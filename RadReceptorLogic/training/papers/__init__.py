"""The papers' further analyses, which a recipe can ask for beside its cross-validation."""
