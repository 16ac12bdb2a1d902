"""The search for hyperparameters: what is searched, how a trial is scored, and where it runs."""
