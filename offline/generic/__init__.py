"""What `generic` learns from: real flights, made-up machines, and the faults put into them."""
