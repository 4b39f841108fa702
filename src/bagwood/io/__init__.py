"""Files in and out: tables and models."""
