"""The fitted state as versioned plain data, which model files and pickles both hold."""
