"""`threadviz grade`: marks a folder of files, each in a process of its own."""
