"""Model files: one versioned file of plain arrays and JSON, which runs no code when opened."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
