"""What can be known of a value at compile time."""
