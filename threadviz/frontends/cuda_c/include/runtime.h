// The CUDA runtime, for host code. A function without a body is served by its name while the program runs.

#undef __managed__
#define __managed__ __attribute__((device, annotate("managed")))
#define CUDART_CB

enum cudaError {
    cudaSuccess = 0, cudaErrorInvalidValue = 1, cudaErrorMemoryAllocation = 2, cudaErrorInitializationError = 3,
    cudaErrorInvalidConfiguration = 9, cudaErrorInvalidPitchValue = 12, cudaErrorInvalidSymbol = 13,
    cudaErrorInvalidDevicePointer = 17, cudaErrorInvalidMemcpyDirection = 21, cudaErrorInsufficientDriver = 35,
    cudaErrorNoDevice = 100, cudaErrorInvalidDevice = 101, cudaErrorInvalidResourceHandle = 400, cudaErrorNotReady = 600,
    cudaErrorIllegalAddress = 700, cudaErrorLaunchOutOfResources = 701, cudaErrorAssert = 710,
    cudaErrorLaunchFailure = 719, cudaErrorUnknown = 999
};
typedef enum cudaError cudaError_t;
enum cudaMemcpyKind {
    cudaMemcpyHostToHost, cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice, cudaMemcpyDefault
};
enum cudaMemoryAdvise {
    cudaMemAdviseSetReadMostly = 1, cudaMemAdviseUnsetReadMostly, cudaMemAdviseSetPreferredLocation,
    cudaMemAdviseUnsetPreferredLocation, cudaMemAdviseSetAccessedBy, cudaMemAdviseUnsetAccessedBy
};
enum cudaFuncCache { cudaFuncCachePreferNone, cudaFuncCachePreferShared, cudaFuncCachePreferL1, cudaFuncCachePreferEqual };
struct CUstream_st {};
struct CUevent_st {};
typedef CUstream_st *cudaStream_t;
typedef CUevent_st *cudaEvent_t;
#define cudaCpuDeviceId (-1)
#define cudaDeviceMapHost 8
#define cudaEventDefault 0
#define cudaEventBlockingSync 1
#define cudaEventDisableTiming 2
#define cudaHostAllocDefault 0
#define cudaHostAllocPortable 1
#define cudaHostAllocMapped 2
#define cudaHostAllocWriteCombined 4
#define cudaMemAttachGlobal 1
#define cudaMemAttachHost 2
#define cudaStreamDefault 0
#define cudaStreamNonBlocking 1
#define cudaStreamPerThread ((cudaStream_t)0)
#define __TV_SIZE unsigned long

// What clang turns <<<...>>> into; which of the two depends on its guess at the toolkit's version.
cudaError_t cudaConfigureCall(dim3 grid, dim3 block, __TV_SIZE shared = 0, cudaStream_t stream = 0);
extern "C" unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, __TV_SIZE shared = 0, cudaStream_t stream = 0);

cudaError_t cudaGetLastError(), cudaPeekAtLastError(), cudaDeviceSynchronize(), cudaDeviceReset();
const char *cudaGetErrorString(cudaError_t), *cudaGetErrorName(cudaError_t);
inline cudaError_t cudaThreadSynchronize() { return cudaDeviceSynchronize(); }

template <class T> cudaError_t cudaMalloc(T **, __TV_SIZE);
template <class T> cudaError_t cudaMallocAsync(T **, __TV_SIZE, cudaStream_t);
template <class T> cudaError_t cudaMallocManaged(T **, __TV_SIZE, unsigned flags = 1);
template <class T> cudaError_t cudaMallocHost(T **, __TV_SIZE, unsigned flags = 0);
template <class T> cudaError_t cudaHostAlloc(T **, __TV_SIZE, unsigned flags);
template <class T> cudaError_t cudaMallocPitch(T **, __TV_SIZE *pitch, __TV_SIZE width, __TV_SIZE height);
template <class T> cudaError_t cudaHostGetDevicePointer(T **out, void *host, unsigned) { *out = (T *)host; return cudaSuccess; }
cudaError_t cudaFree(void *), cudaFreeHost(void *);
inline cudaError_t cudaFreeAsync(void *at, cudaStream_t) { return cudaFree(at); }

cudaError_t cudaMemcpy(void *, const void *, __TV_SIZE, cudaMemcpyKind);
cudaError_t cudaMemcpyAsync(void *, const void *, __TV_SIZE, cudaMemcpyKind, cudaStream_t = 0);
cudaError_t cudaMemcpy2D(void *, __TV_SIZE, const void *, __TV_SIZE, __TV_SIZE, __TV_SIZE, cudaMemcpyKind);
cudaError_t cudaMemcpy2DAsync(void *, __TV_SIZE, const void *, __TV_SIZE, __TV_SIZE, __TV_SIZE, cudaMemcpyKind, cudaStream_t = 0);
cudaError_t cudaMemset(void *, int, __TV_SIZE), cudaMemsetAsync(void *, int, __TV_SIZE, cudaStream_t = 0);
cudaError_t cudaMemset2D(void *, __TV_SIZE pitch, int, __TV_SIZE width, __TV_SIZE height);
template <class T> cudaError_t cudaMemcpyToSymbol(const T &, const void *, __TV_SIZE, __TV_SIZE = 0, cudaMemcpyKind = cudaMemcpyHostToDevice);
template <class T> cudaError_t cudaMemcpyFromSymbol(void *, const T &, __TV_SIZE, __TV_SIZE = 0, cudaMemcpyKind = cudaMemcpyDeviceToHost);
template <class T> cudaError_t cudaMemcpyToSymbolAsync(const T &, const void *, __TV_SIZE, __TV_SIZE = 0, cudaMemcpyKind = cudaMemcpyHostToDevice, cudaStream_t = 0);
template <class T> cudaError_t cudaMemcpyFromSymbolAsync(void *, const T &, __TV_SIZE, __TV_SIZE = 0, cudaMemcpyKind = cudaMemcpyDeviceToHost, cudaStream_t = 0);
template <class T> cudaError_t cudaGetSymbolAddress(void **, const T &);

// All work is done at once and in order, so any wait is one for all of it, and there is nothing to prefetch or to tune.
cudaError_t cudaStreamCreate(cudaStream_t *), cudaStreamCreateWithFlags(cudaStream_t *, unsigned);
cudaError_t cudaEventCreate(cudaEvent_t *, unsigned = 0), cudaEventCreateWithFlags(cudaEvent_t *, unsigned);
cudaError_t cudaEventRecord(cudaEvent_t, cudaStream_t = 0), cudaEventElapsedTime(float *, cudaEvent_t, cudaEvent_t);
#define __TV_IDLE(name, ...) inline cudaError_t name(__VA_ARGS__) { return cudaDeviceSynchronize(); }
__TV_IDLE(cudaStreamSynchronize, cudaStream_t) __TV_IDLE(cudaStreamQuery, cudaStream_t) __TV_IDLE(cudaStreamDestroy, cudaStream_t)
__TV_IDLE(cudaEventSynchronize, cudaEvent_t) __TV_IDLE(cudaEventQuery, cudaEvent_t) __TV_IDLE(cudaEventDestroy, cudaEvent_t)
#undef __TV_IDLE
#define __TV_IDLE(name, ...) inline cudaError_t name(__VA_ARGS__) { return cudaSuccess; }
__TV_IDLE(cudaStreamWaitEvent, cudaStream_t, cudaEvent_t, unsigned flags = 0)
__TV_IDLE(cudaMemPrefetchAsync, const void *, __TV_SIZE, int, cudaStream_t stream = 0)
__TV_IDLE(cudaMemAdvise, const void *, __TV_SIZE, cudaMemoryAdvise, int)
__TV_IDLE(cudaSetDeviceFlags, unsigned) __TV_IDLE(cudaDeviceSetCacheConfig, cudaFuncCache)
__TV_IDLE(cudaProfilerStart) __TV_IDLE(cudaProfilerStop)
__TV_IDLE(__tv_ignore)
#define cudaFuncSetCacheConfig(...) __tv_ignore()

// There is one device, with the figures of a Tesla T4.
cudaError_t cudaSetDevice(int);
inline cudaError_t cudaGetDevice(int *device) { *device = 0; return cudaSuccess; }
inline cudaError_t cudaGetDeviceCount(int *count) { *count = 1; return cudaSuccess; }
inline cudaError_t cudaRuntimeGetVersion(int *version) { *version = CUDART_VERSION; return cudaSuccess; }
inline cudaError_t cudaDriverGetVersion(int *version) { *version = CUDART_VERSION; return cudaSuccess; }
cudaError_t cudaMemGetInfo(__TV_SIZE *free, __TV_SIZE *total);

struct cudaDeviceProp {
    char name[256];
    __TV_SIZE totalGlobalMem, sharedMemPerBlock, sharedMemPerMultiprocessor, totalConstMem, memPitch, textureAlignment;
    int major, minor, multiProcessorCount, warpSize, regsPerBlock, regsPerMultiprocessor, l2CacheSize;
    int maxThreadsPerBlock, maxThreadsPerMultiProcessor, maxBlocksPerMultiProcessor, maxThreadsDim[3], maxGridSize[3];
    int clockRate, memoryClockRate, memoryBusWidth, asyncEngineCount;
    int deviceOverlap, concurrentKernels, canMapHostMemory, unifiedAddressing, managedMemory, concurrentManagedAccess;
    int ECCEnabled, integrated, kernelExecTimeoutEnabled, computeMode, cooperativeLaunch;
};
template <class T> cudaError_t cudaGetDeviceProperties(T *, int device);  // fills the fields by their names
#define __TV_ATTRIBUTE(name, field) cudaDevAttr##name = offsetof(cudaDeviceProp, field)
enum cudaDeviceAttr {
    __TV_ATTRIBUTE(MaxThreadsPerBlock, maxThreadsPerBlock), __TV_ATTRIBUTE(WarpSize, warpSize),
    __TV_ATTRIBUTE(MaxBlockDimX, maxThreadsDim[0]), __TV_ATTRIBUTE(MaxGridDimX, maxGridSize[0]),
    __TV_ATTRIBUTE(MaxBlockDimY, maxThreadsDim[1]), __TV_ATTRIBUTE(MaxGridDimY, maxGridSize[1]),
    __TV_ATTRIBUTE(MaxBlockDimZ, maxThreadsDim[2]), __TV_ATTRIBUTE(MaxGridDimZ, maxGridSize[2]),
    __TV_ATTRIBUTE(MaxSharedMemoryPerBlock, sharedMemPerBlock), __TV_ATTRIBUTE(MultiProcessorCount, multiProcessorCount),
    __TV_ATTRIBUTE(MaxThreadsPerMultiProcessor, maxThreadsPerMultiProcessor), __TV_ATTRIBUTE(ClockRate, clockRate),
    __TV_ATTRIBUTE(ComputeCapabilityMajor, major), __TV_ATTRIBUTE(ComputeCapabilityMinor, minor),
    __TV_ATTRIBUTE(ManagedMemory, managedMemory), __TV_ATTRIBUTE(ConcurrentManagedAccess, concurrentManagedAccess)
};
inline cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int device) {
    cudaDeviceProp all;
    cudaError_t status = cudaGetDeviceProperties(&all, device);
    *value = *(int *)((char *)&all + attribute);
    return status;
}
