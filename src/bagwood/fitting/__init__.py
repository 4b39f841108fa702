"""The one fit, and the record that it returns."""
