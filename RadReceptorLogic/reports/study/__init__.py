"""The reports of training and of radiogenomics."""
