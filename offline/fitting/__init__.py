"""From one aircraft's healthy flights to a model for it, without PyTorch."""
