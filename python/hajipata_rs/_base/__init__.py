"""What every other folder uses: checks of arguments, errors, threads, and writing text and files."""
