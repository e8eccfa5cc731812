// The CUDA runtime, for host code. A function without a body is served by its name while the program runs.

#undef __managed__
#define __managed__ __attribute__((device, annotate("managed")))
#define CUDART_CB

enum cudaError {
    cudaSuccess = 0, cudaErrorInvalidValue = 1, cudaErrorMemoryAllocation = 2, cudaErrorInitializationError = 3,
    cudaErrorInvalidConfiguration = 9, cudaErrorInvalidPitchValue = 12, cudaErrorInvalidSymbol = 13,
    cudaErrorInvalidDevicePointer = 17, cudaErrorInvalidMemcpyDirection = 21, cudaErrorInsufficientDriver = 35,
    cudaErrorInvalidDeviceFunction = 98,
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
enum cudaSharedMemConfig { cudaSharedMemBankSizeDefault, cudaSharedMemBankSizeFourByte, cudaSharedMemBankSizeEightByte };
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize = 8, cudaFuncAttributePreferredSharedMemoryCarveout };
enum cudaSharedCarveout { cudaSharedmemCarveoutDefault = -1, cudaSharedmemCarveoutMaxL1, cudaSharedmemCarveoutMaxShared = 100 };
enum cudaComputeMode { cudaComputeModeDefault, cudaComputeModeExclusive, cudaComputeModeProhibited, cudaComputeModeExclusiveProcess };
struct CUstream_st {};
struct CUevent_st {};
typedef CUstream_st *cudaStream_t;
typedef CUevent_st *cudaEvent_t;
#define cudaCpuDeviceId (-1)
#define cudaDeviceMapHost 8
#define cudaEventDefault 0
#define cudaEventBlockingSync 1
#define cudaEventDisableTiming 2
#define cudaEventInterprocess 4
#define cudaHostAllocDefault 0
#define cudaHostAllocPortable 1
#define cudaHostAllocMapped 2
#define cudaHostAllocWriteCombined 4
#define cudaMemAttachGlobal 1
#define cudaMemAttachHost 2
#define cudaOccupancyDefault 0
#define cudaOccupancyDisableCachingOverride 1
#define cudaStreamDefault 0
#define cudaStreamNonBlocking 1
#define cudaStreamLegacy ((cudaStream_t)1)
#define cudaStreamPerThread ((cudaStream_t)2)
#define __TV_SIZE unsigned long

// What clang turns <<<...>>> into; which of the two depends on its guess at the toolkit's version.
cudaError_t cudaConfigureCall(dim3 grid, dim3 block, __TV_SIZE shared = 0, cudaStream_t stream = 0);
extern "C" unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, __TV_SIZE shared = 0, cudaStream_t stream = 0);

cudaError_t cudaGetLastError(), cudaPeekAtLastError(), cudaDeviceSynchronize(), cudaDeviceReset();
cudaError_t __tv_fail(cudaError_t);  // sets the last error, and gives it
const char *cudaGetErrorString(cudaError_t), *cudaGetErrorName(cudaError_t);
inline cudaError_t cudaThreadSynchronize() { return cudaDeviceSynchronize(); }

template <class T> cudaError_t cudaMalloc(T **, __TV_SIZE);
template <class T> cudaError_t cudaMallocAsync(T **, __TV_SIZE, cudaStream_t);
template <class T> cudaError_t cudaMallocManaged(T **, __TV_SIZE, unsigned flags = 1);
template <class T> cudaError_t cudaMallocHost(T **, __TV_SIZE, unsigned flags = 0);
template <class T> cudaError_t cudaHostAlloc(T **, __TV_SIZE, unsigned flags);
template <class T> cudaError_t cudaMallocPitch(T **, __TV_SIZE *pitch, __TV_SIZE width, __TV_SIZE height);
template <class T> cudaError_t cudaHostGetDevicePointer(T **out, void *host, unsigned flags);
cudaError_t cudaFree(void *), cudaFreeHost(void *), cudaFreeAsync(void *, cudaStream_t);

cudaError_t cudaMemcpy(void *, const void *, __TV_SIZE, cudaMemcpyKind);
cudaError_t cudaMemcpyAsync(void *, const void *, __TV_SIZE, cudaMemcpyKind, cudaStream_t = 0);
cudaError_t cudaMemcpy2D(void *, __TV_SIZE, const void *, __TV_SIZE, __TV_SIZE, __TV_SIZE, cudaMemcpyKind);
cudaError_t cudaMemcpy2DAsync(void *, __TV_SIZE, const void *, __TV_SIZE, __TV_SIZE, __TV_SIZE, cudaMemcpyKind, cudaStream_t = 0);
cudaError_t cudaMemset(void *, int, __TV_SIZE), cudaMemsetAsync(void *, int, __TV_SIZE, cudaStream_t = 0);
cudaError_t cudaMemset2D(void *, __TV_SIZE pitch, int, __TV_SIZE width, __TV_SIZE height);
cudaError_t cudaMemset2DAsync(void *, __TV_SIZE pitch, int, __TV_SIZE width, __TV_SIZE height, cudaStream_t = 0);
template <class T> cudaError_t cudaMemcpyToSymbol(const T &, const void *, __TV_SIZE, __TV_SIZE = 0, cudaMemcpyKind = cudaMemcpyHostToDevice);
template <class T> cudaError_t cudaMemcpyFromSymbol(void *, const T &, __TV_SIZE, __TV_SIZE = 0, cudaMemcpyKind = cudaMemcpyDeviceToHost);
template <class T> cudaError_t cudaMemcpyToSymbolAsync(const T &, const void *, __TV_SIZE, __TV_SIZE = 0, cudaMemcpyKind = cudaMemcpyHostToDevice, cudaStream_t = 0);
template <class T> cudaError_t cudaMemcpyFromSymbolAsync(void *, const T &, __TV_SIZE, __TV_SIZE = 0, cudaMemcpyKind = cudaMemcpyDeviceToHost, cudaStream_t = 0);
template <class T> cudaError_t cudaGetSymbolAddress(void **, const T &);
template <class T> cudaError_t cudaGetSymbolSize(__TV_SIZE *, const T &);

cudaError_t cudaStreamCreate(cudaStream_t *), cudaStreamCreateWithFlags(cudaStream_t *, unsigned);
cudaError_t cudaStreamCreateWithPriority(cudaStream_t *, unsigned flags, int priority);
cudaError_t cudaStreamSynchronize(cudaStream_t), cudaStreamQuery(cudaStream_t), cudaStreamDestroy(cudaStream_t);
cudaError_t cudaStreamWaitEvent(cudaStream_t, cudaEvent_t, unsigned flags = 0);
cudaError_t cudaEventCreate(cudaEvent_t *, unsigned = 0), cudaEventCreateWithFlags(cudaEvent_t *, unsigned);
cudaError_t cudaEventRecord(cudaEvent_t, cudaStream_t = 0), cudaEventElapsedTime(float *, cudaEvent_t, cudaEvent_t);
cudaError_t cudaEventSynchronize(cudaEvent_t), cudaEventQuery(cudaEvent_t), cudaEventDestroy(cudaEvent_t);
inline cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
    if (least) *least = 0;
    if (greatest) *greatest = -5;
    return cudaSuccess;
}

// There is nothing to prefetch or to tune.
#define __TV_IDLE(name, ...) inline cudaError_t name(__VA_ARGS__) { return cudaSuccess; }
__TV_IDLE(cudaMemPrefetchAsync, const void *, __TV_SIZE, int, cudaStream_t stream = 0)
__TV_IDLE(cudaMemAdvise, const void *, __TV_SIZE, cudaMemoryAdvise, int)
__TV_IDLE(cudaSetDeviceFlags, unsigned) __TV_IDLE(cudaDeviceSetCacheConfig, cudaFuncCache)
__TV_IDLE(cudaProfilerStart) __TV_IDLE(cudaProfilerStop)
__TV_IDLE(cudaDeviceSetSharedMemConfig, cudaSharedMemConfig)

// There is one device, with the figures of a Tesla T4.
cudaError_t cudaSetDevice(int), cudaGetDevice(int *), cudaGetDeviceCount(int *);
inline cudaError_t cudaRuntimeGetVersion(int *version) { *version = CUDART_VERSION; return cudaSuccess; }
inline cudaError_t cudaDriverGetVersion(int *version) { *version = CUDART_VERSION; return cudaSuccess; }
cudaError_t cudaMemGetInfo(__TV_SIZE *free, __TV_SIZE *total);

struct cudaDeviceProp {
    char name[256];
    __TV_SIZE totalGlobalMem, sharedMemPerBlock, sharedMemPerMultiprocessor, totalConstMem, memPitch, textureAlignment;
    __TV_SIZE sharedMemPerBlockOptin, reservedSharedMemPerBlock, surfaceAlignment, texturePitchAlignment;
    int major, minor, multiProcessorCount, warpSize, regsPerBlock, regsPerMultiprocessor, l2CacheSize;
    int maxThreadsPerBlock, maxThreadsPerMultiProcessor, maxBlocksPerMultiProcessor, maxThreadsDim[3], maxGridSize[3];
    int clockRate, memoryClockRate, memoryBusWidth, asyncEngineCount;
    int deviceOverlap, concurrentKernels, canMapHostMemory, unifiedAddressing, managedMemory, concurrentManagedAccess;
    int ECCEnabled, integrated, kernelExecTimeoutEnabled, computeMode, cooperativeLaunch;
    int pageableMemoryAccess, memoryPoolsSupported, streamPrioritiesSupported, computePreemptionSupported;
    int globalL1CacheSupported, localL1CacheSupported, singleToDoublePrecisionPerfRatio, persistingL2CacheMaxSize;
    int pciBusID, pciDeviceID, pciDomainID, tccDriver, isMultiGpuBoard;
    int maxTexture1D, maxTexture2D[2], maxTexture3D[3], maxTexture1DLayered[2], maxTexture2DLayered[3];
};
cudaError_t cudaGetDeviceProperties(cudaDeviceProp *, int device);  // fills the fields by their names
#define __TV_ATTRIBUTE(name, field) cudaDevAttr##name = offsetof(cudaDeviceProp, field)
enum cudaDeviceAttr {
    __TV_ATTRIBUTE(MaxThreadsPerBlock, maxThreadsPerBlock), __TV_ATTRIBUTE(WarpSize, warpSize),
    __TV_ATTRIBUTE(MaxBlockDimX, maxThreadsDim[0]), __TV_ATTRIBUTE(MaxGridDimX, maxGridSize[0]),
    __TV_ATTRIBUTE(MaxBlockDimY, maxThreadsDim[1]), __TV_ATTRIBUTE(MaxGridDimY, maxGridSize[1]),
    __TV_ATTRIBUTE(MaxBlockDimZ, maxThreadsDim[2]), __TV_ATTRIBUTE(MaxGridDimZ, maxGridSize[2]),
    __TV_ATTRIBUTE(MaxSharedMemoryPerBlock, sharedMemPerBlock),
    __TV_ATTRIBUTE(MaxSharedMemoryPerBlockOptin, sharedMemPerBlockOptin),
    __TV_ATTRIBUTE(MaxSharedMemoryPerMultiprocessor, sharedMemPerMultiprocessor),
    __TV_ATTRIBUTE(ReservedSharedMemoryPerBlock, reservedSharedMemPerBlock),
    __TV_ATTRIBUTE(MultiProcessorCount, multiProcessorCount),
    __TV_ATTRIBUTE(MaxThreadsPerMultiProcessor, maxThreadsPerMultiProcessor),
    __TV_ATTRIBUTE(MaxBlocksPerMultiprocessor, maxBlocksPerMultiProcessor),
    __TV_ATTRIBUTE(MaxRegistersPerBlock, regsPerBlock),
    __TV_ATTRIBUTE(MaxRegistersPerMultiprocessor, regsPerMultiprocessor),
    __TV_ATTRIBUTE(ComputeCapabilityMajor, major), __TV_ATTRIBUTE(ComputeCapabilityMinor, minor),
    __TV_ATTRIBUTE(ClockRate, clockRate), __TV_ATTRIBUTE(MemoryClockRate, memoryClockRate),
    __TV_ATTRIBUTE(GlobalMemoryBusWidth, memoryBusWidth), __TV_ATTRIBUTE(L2CacheSize, l2CacheSize),
    __TV_ATTRIBUTE(TotalConstantMemory, totalConstMem), __TV_ATTRIBUTE(MaxPitch, memPitch),
    __TV_ATTRIBUTE(TextureAlignment, textureAlignment), __TV_ATTRIBUTE(ManagedMemory, managedMemory),
    __TV_ATTRIBUTE(ConcurrentManagedAccess, concurrentManagedAccess),
    __TV_ATTRIBUTE(PageableMemoryAccess, pageableMemoryAccess), __TV_ATTRIBUTE(UnifiedAddressing, unifiedAddressing),
    __TV_ATTRIBUTE(CanMapHostMemory, canMapHostMemory), __TV_ATTRIBUTE(MemoryPoolsSupported, memoryPoolsSupported),
    __TV_ATTRIBUTE(GpuOverlap, deviceOverlap), __TV_ATTRIBUTE(AsyncEngineCount, asyncEngineCount),
    __TV_ATTRIBUTE(ConcurrentKernels, concurrentKernels),
    __TV_ATTRIBUTE(StreamPrioritiesSupported, streamPrioritiesSupported),
    __TV_ATTRIBUTE(CooperativeLaunch, cooperativeLaunch), __TV_ATTRIBUTE(KernelExecTimeout, kernelExecTimeoutEnabled),
    __TV_ATTRIBUTE(Integrated, integrated), __TV_ATTRIBUTE(ComputeMode, computeMode),
    __TV_ATTRIBUTE(EccEnabled, ECCEnabled), __TV_ATTRIBUTE(TccDriver, tccDriver),
    __TV_ATTRIBUTE(IsMultiGpuBoard, isMultiGpuBoard), __TV_ATTRIBUTE(PciBusId, pciBusID),
    __TV_ATTRIBUTE(PciDeviceId, pciDeviceID), __TV_ATTRIBUTE(PciDomainId, pciDomainID),
    __TV_ATTRIBUTE(GlobalL1CacheSupported, globalL1CacheSupported),
    __TV_ATTRIBUTE(LocalL1CacheSupported, localL1CacheSupported),
    __TV_ATTRIBUTE(ComputePreemptionSupported, computePreemptionSupported),
    __TV_ATTRIBUTE(SingleToDoublePrecisionPerfRatio, singleToDoublePrecisionPerfRatio)
};
inline cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int device) {
    cudaDeviceProp all;
    if (cudaError_t status = cudaGetDeviceProperties(&all, device)) return status;
    __TV_SIZE offset = (unsigned)attribute;
    if (!value || offset < sizeof all.name || offset >= sizeof all || offset % 4) return __tv_fail(cudaErrorInvalidValue);
    *value = *(int *)((char *)&all + offset);
    return cudaSuccess;
}

// `K` is a pointer to a kernel.
struct cudaFuncAttributes {
    __TV_SIZE sharedSizeBytes, constSizeBytes, localSizeBytes;
    int maxThreadsPerBlock, numRegs, ptxVersion, binaryVersion, cacheModeCA, maxDynamicSharedSizeBytes, preferredShmemCarveout;
};
template <class K> cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *, K);
template <class K> cudaError_t cudaFuncSetAttribute(K, cudaFuncAttribute, int);
template <class K> cudaError_t cudaFuncSetCacheConfig(K, cudaFuncCache);
template <class K> cudaError_t cudaFuncSetSharedMemConfig(K, cudaSharedMemConfig);
template <class K> cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, K, int threads, __TV_SIZE shared);
template <class K> cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *, K, int, __TV_SIZE, unsigned);
template <class K> cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(__TV_SIZE *shared, K, int blocks, int threads);

// The largest block among those that keep the most threads on a multiprocessor, and the grid that fills the device.
template <class K, class F> cudaError_t cudaOccupancyMaxPotentialBlockSizeVariableSMemWithFlags(
    int *grid, int *block, K kernel, F shared_for, int limit = 0, unsigned = 0
) {
    cudaFuncAttributes attributes;
    cudaDeviceProp device;
    if (!grid || !block) return cudaErrorInvalidValue;
    if (cudaError_t status = cudaFuncGetAttributes(&attributes, kernel)) return status;
    cudaGetDeviceProperties(&device, 0);
    if (limit == 0 || limit > attributes.maxThreadsPerBlock) limit = attributes.maxThreadsPerBlock;
    int best_blocks = 0, best_threads = 0;
    for (int threads = limit; threads > 0; threads = (threads - 1) / device.warpSize * device.warpSize) {
        int blocks = 0;
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared_for(threads));
        if (blocks * threads > best_blocks * best_threads) best_blocks = blocks, best_threads = threads;
    }
    *grid = best_blocks * device.multiProcessorCount;
    *block = best_threads;
    return cudaSuccess;
}
template <class K, class F> cudaError_t cudaOccupancyMaxPotentialBlockSizeVariableSMem(
    int *grid, int *block, K kernel, F shared_for, int limit = 0
) {
    return cudaOccupancyMaxPotentialBlockSizeVariableSMemWithFlags(grid, block, kernel, shared_for, limit, 0);
}
struct __tv_fixed_size {
    __TV_SIZE bytes;
    __TV_SIZE operator()(int) const { return bytes; }
};
template <class K> cudaError_t cudaOccupancyMaxPotentialBlockSizeWithFlags(
    int *grid, int *block, K kernel, __TV_SIZE shared = 0, int limit = 0, unsigned = 0
) {
    return cudaOccupancyMaxPotentialBlockSizeVariableSMem(grid, block, kernel, __tv_fixed_size{shared}, limit);
}
template <class K> cudaError_t cudaOccupancyMaxPotentialBlockSize(
    int *grid, int *block, K kernel, __TV_SIZE shared = 0, int limit = 0
) {
    return cudaOccupancyMaxPotentialBlockSizeWithFlags(grid, block, kernel, shared, limit, 0);
}
