"""What a kernel has beyond C: parameters from a launch, memory spaces, and the functions of device.h."""
