"""See what CUDA threads do."""
