"""`python -m aeromon.edge` is the `aeromon` command."""

from .cli import main

if __name__ == "__main__":
    main()
