"""A launch, as code and in words."""

from threadviz.analysis.wording.words import counted
from threadviz.model.launch import Launch, rank


def launch_code(name: str, language: str, launch: Launch) -> str:
    """The launch as it is written in the kernel's language."""
    axes = max(rank(launch.grid), rank(launch.block))
    arguments = [", ".join(map(str, size[:axes])) for size in (launch.grid, launch.block)]
    if axes > 1:
        arguments = [f"({sides})" if language == "python" else f"dim3({sides})" for sides in arguments]
    if launch.shared_bytes:
        if language == "python":
            arguments.append("0")  # the stream, which Numba takes first
        arguments.append(str(launch.shared_bytes))
    return f"{name}[{', '.join(arguments)}]" if language == "python" else f"{name}<<<{', '.join(arguments)}>>>"


def launch_sum(launch: Launch) -> str:
    """The blocks and the threads of a launch, and their product, in words."""
    blocks, threads = counted(launch.blocks, "block"), counted(launch.block_threads, "thread")
    return f"{blocks} \N{MULTIPLICATION SIGN} {threads} = {counted(launch.threads, 'thread')}"
