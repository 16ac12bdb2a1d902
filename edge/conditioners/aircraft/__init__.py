"""The conditioner of `generic` and of fitted models, and its stages."""
