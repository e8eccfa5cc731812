"""What a launch costs: by access and by line, and in total."""
