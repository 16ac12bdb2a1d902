"""What every encoder does to a sample before using it; limits.cuh is the twin."""

# NaN reads as 0 and anything beyond ±LIMIT as ±LIMIT. Conditioned samples are far smaller, and the
# square of a difference of two such values is still finite in float32.
LIMIT = 1e9
