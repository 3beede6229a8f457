"""What the models return beyond plain arrays, and how it is printed."""
