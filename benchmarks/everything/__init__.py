"""Timing every public function and method: see ``__main__``."""
