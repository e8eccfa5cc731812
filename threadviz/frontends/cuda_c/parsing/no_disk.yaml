# Clang's file system: it has no files, and does not fall back on the real one.
version: 0
redirecting-with: redirect-only
roots: []
