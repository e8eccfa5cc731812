// Both floats of 16 bits are in one header here.
#include "cuda_fp16.h"
