"""The two papers' comparisons, remade on our simulators beside the baselines."""
