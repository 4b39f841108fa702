"""``python -m bagwood`` is the ``bagwood`` command."""

from .cli import main

if __name__ == "__main__":
    main()
