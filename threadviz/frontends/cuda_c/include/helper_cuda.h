// The error checks of NVIDIA's samples, for a program that includes their helper_cuda.h and does not bring it.

inline void __tv_check(cudaError_t error, const char *what, const char *file, int line) {
    if (error == cudaSuccess) return;
    fprintf(stderr, "CUDA error at %s:%d code=%d(%s) \"%s\" \n", file, line, (int)error, cudaGetErrorName(error), what);
    exit(EXIT_FAILURE);
}
#define checkCudaErrors(call) __tv_check((call), #call, __FILE__, __LINE__)
#define getLastCudaError(what) __tv_check(cudaGetLastError(), what, __FILE__, __LINE__)
inline int findCudaDevice(int, const char **) { return 0; }
