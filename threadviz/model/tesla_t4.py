"""The figures of the card that programs are shown, and that occupancy is for: a Tesla T4, which is Colab's free GPU.

The limits on a launch are the same on every card, and are in `model.launch`.
"""

COMPUTE_MAJOR, COMPUTE_MINOR = 7, 5

MULTIPROCESSORS = 40
THREADS_PER_MULTIPROCESSOR = 1024
BLOCKS_PER_MULTIPROCESSOR = 16
REGISTERS = 1 << 16  # of a multiprocessor, and one block may have them all
SHARED_BYTES = 64 << 10  # likewise
SHARED_GRANULE = 256  # bytes; a block's shared memory is a multiple of it

GLOBAL_BYTES = 15 << 30
CONSTANT_BYTES = 64 << 10
L2_CACHE_BYTES = 4 << 20

CLOCK_KHZ = 1_590_000
MEMORY_CLOCK_KHZ = 5_001_000
MEMORY_BUS_BITS = 256
SINGLE_TO_DOUBLE_SPEED = 32
COPY_ENGINES = 3

MOST_PITCH_BYTES = 2**31 - 1
ALIGNMENT = 512  # bytes; of textures, surfaces and the rows of a pitched allocation
TEXTURE_PITCH_ALIGNMENT = 32

# The largest textures. The last number of a layered one counts its layers.
TEXTURE_1D = 131_072
TEXTURE_2D = 131_072, 65_536
TEXTURE_3D = 16_384, 16_384, 16_384
TEXTURE_1D_LAYERED = 32_768, 2048
TEXTURE_2D_LAYERED = 32_768, 32_768, 2048
