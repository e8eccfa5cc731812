"""What host code has beyond C: `main`, memory that is allocated as it runs, launches, and calls of the runtime."""
