"""The command line.

Each command is a module that imports the library only once it runs, so that help is instant.
"""

from .app import main

__all__ = ["main"]
