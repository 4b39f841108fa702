"""What is predicted: classes or numbers. A task reads the target, and scores predictions of it."""
