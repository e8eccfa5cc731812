"""What an explorer shows and runs, as plain Python with no widgets."""
