"""The conditioners of the models of a cylinder and of a whole engine."""
