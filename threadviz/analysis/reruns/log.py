"""Not for new code: ask the `Recording`."""

from threadviz.backends.recording import Recording


def block_threads(recording: Recording, block: int) -> range:
    return recording.threads_of(block)
