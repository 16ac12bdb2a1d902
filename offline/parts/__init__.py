"""What the models of a cylinder and of a whole engine learn from."""
