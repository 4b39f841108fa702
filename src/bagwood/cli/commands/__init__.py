"""One module for each command. It imports the library only once it runs, so help is instant."""
