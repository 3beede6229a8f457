"""What every other folder uses: checks of arguments, errors, and the number of threads."""
