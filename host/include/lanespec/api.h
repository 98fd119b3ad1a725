// The runtime calls of both vendors. __api(name) puts `hip` or `cuda` before a name.
//
// There is one device, and all work finishes before its call returns, whatever its stream.
#pragma once

#include <time.h>

enum __api(Error_t) : int {
  __api(Success) = 0,
  __api(ErrorInvalidValue) = 1,
  __api(ErrorMemoryAllocation) = 2,
  __api(ErrorInvalidConfiguration) = 9,
  __api(ErrorInvalidSymbol) = 13,
  __api(ErrorInvalidDeviceFunction) = 98,
  __api(ErrorNoDevice) = 100,
  __api(ErrorInvalidDevice) = 101,
  __api(ErrorInvalidResourceHandle) = 400,
  __api(ErrorNotReady) = 600,
  __api(ErrorUnknown) = 999,
};

enum __api(MemcpyKind) {
  __api(MemcpyHostToHost),
  __api(MemcpyHostToDevice),
  __api(MemcpyDeviceToHost),
  __api(MemcpyDeviceToDevice),
  __api(MemcpyDefault),
};

enum __api(FuncAttribute) {
  __api(FuncAttributeMaxDynamicSharedMemorySize) = 8,
  __api(FuncAttributePreferredSharedMemoryCarveout) = 9,
};

enum : unsigned {
  __api(StreamDefault) = 0,
  __api(StreamNonBlocking) = 1,
  __api(EventDefault) = 0,
  __api(EventBlockingSync) = 1,
  __api(EventDisableTiming) = 2,
  __api(HostAllocDefault) = 0,
  __api(MemAttachGlobal) = 1,
};

namespace lanespec {
using Error = __api(Error_t);

struct Stream {};
struct Event {
  bool recorded = false;
  double milliseconds = 0;
};

// The sizes are nominal: enough for programs that pick a grid or a tile from them.
struct DeviceProperties {
  char name[256] = LANESPEC_TARGET " (lanespec)";
  char gcnArchName[256] = LANESPEC_TARGET;
  int major = LANESPEC_MAJOR, minor = LANESPEC_MINOR;
  int warpSize = LANESPEC_WAVE_SIZE;
  int multiProcessorCount = 16;
  int maxThreadsPerBlock = 1024, maxThreadsPerMultiProcessor = 2048;
  int maxThreadsDim[3] = {1024, 1024, 64};
  int maxGridSize[3] = {INT_MAX, 65535, 65535};
  int regsPerBlock = 65536, regsPerMultiprocessor = 65536;
  int clockRate = 1000000, memoryClockRate = 1000000, memoryBusWidth = 1024;
  int l2CacheSize = 4 << 20;
  int unifiedAddressing = 1, managedMemory = 1, canMapHostMemory = 1, computeMode = 0;
  size_t totalGlobalMem = size_t(16) << 30, totalConstMem = 64 << 10;
  size_t sharedMemPerBlock = LANESPEC_SHARED_BYTES;
  size_t sharedMemPerBlockOptin = LANESPEC_MOST_SHARED_BYTES;
  size_t sharedMemPerMultiprocessor = LANESPEC_MOST_SHARED_BYTES;
  size_t maxSharedMemoryPerMultiProcessor = LANESPEC_MOST_SHARED_BYTES;
};

extern "C" {
void *lanespec_cc_allocate(size_t bytes);
bool lanespec_cc_free(void *address);
size_t lanespec_cc_bytes_from(const void *address);
char *lanespec_cc_variable(const void *host);
Error lanespec_cc_allow_dynamic_shared(const void *kernel, size_t bytes);
Error lanespec_cc_launch(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared,
                      bool is_cuda);
}

inline Error &last_error() {
  static thread_local Error error;
  return error;
}

inline Error note(Error error) { return error ? last_error() = error : error; }

inline Error require(bool holds, Error otherwise = __api(ErrorInvalidValue)) {
  return note(holds ? __api(Success) : otherwise);
}

// Memory that is not known to be the device's may be the host's.
inline bool fits(const void *address, size_t bytes, bool on_device) {
  size_t room = lanespec_cc_bytes_from(address);
  return bytes <= room || (address && !room && !on_device);
}

struct Description {
  const char *name, *text;
};

inline Description describe(Error error) {
#define LANESPEC_QUOTE(name) #name
#define LANESPEC_CASE(name, text)                                                                  \
  case name:                                                                                       \
    return {LANESPEC_QUOTE(name), text}
  switch (error) {
    LANESPEC_CASE(__api(Success), "no error");
    LANESPEC_CASE(__api(ErrorInvalidValue), "invalid argument");
    LANESPEC_CASE(__api(ErrorMemoryAllocation), "out of memory");
    LANESPEC_CASE(__api(ErrorInvalidConfiguration), "invalid configuration argument");
    LANESPEC_CASE(__api(ErrorInvalidSymbol), "invalid device symbol");
    LANESPEC_CASE(__api(ErrorInvalidDeviceFunction), "invalid device function");
    LANESPEC_CASE(__api(ErrorInvalidDevice), "invalid device ordinal");
    LANESPEC_CASE(__api(ErrorInvalidResourceHandle), "invalid resource handle");
  default:
    LANESPEC_CASE(__api(ErrorUnknown), "unknown error");
  }
#undef LANESPEC_CASE
#undef LANESPEC_QUOTE
}
} // namespace lanespec

typedef lanespec::Stream *__api(Stream_t);
typedef lanespec::Event *__api(Event_t);

#define LANESPEC_CALL inline lanespec::Error
#define LANESPEC_ANY_STREAM lanespec::Stream * = nullptr

// Errors

LANESPEC_CALL __api(PeekAtLastError)() { return lanespec::last_error(); }
LANESPEC_CALL __api(GetLastError)() {
  lanespec::Error error = lanespec::last_error();
  lanespec::last_error() = __api(Success);
  return error;
}
inline const char *__api(GetErrorName)(lanespec::Error e) { return lanespec::describe(e).name; }
inline const char *__api(GetErrorString)(lanespec::Error e) { return lanespec::describe(e).text; }

// The device

LANESPEC_CALL __api(DeviceSynchronize)() { return __api(Success); }
LANESPEC_CALL __api(DeviceReset)() { return __api(Success); }
LANESPEC_CALL __api(GetDeviceCount)(int *count) { return *count = 1, __api(Success); }
LANESPEC_CALL __api(GetDevice)(int *device) { return *device = 0, __api(Success); }
LANESPEC_CALL __api(SetDevice)(int device) {
  return lanespec::require(device == 0, __api(ErrorInvalidDevice));
}
LANESPEC_CALL __api(GetDeviceProperties)(lanespec::DeviceProperties *properties, int device) {
  *properties = {};
  return __api(SetDevice)(device);
}
LANESPEC_CALL __api(MemGetInfo)(size_t *available, size_t *total) {
  *available = *total = lanespec::DeviceProperties().totalGlobalMem;
  return __api(Success);
}

// Each attribute stands for its own value.
enum LANESPEC_ATTRIBUTES : int {
  LANESPEC_ATTRIBUTE(WarpSize) = LANESPEC_WAVE_SIZE,
  LANESPEC_ATTRIBUTE(MaxThreadsPerBlock) = 1024,
  LANESPEC_ATTRIBUTE(MaxSharedMemoryPerBlock) = LANESPEC_SHARED_BYTES,
  LANESPEC_ATTRIBUTE(MaxSharedMemoryPerBlockOptin) = LANESPEC_MOST_SHARED_BYTES,
  LANESPEC_ATTRIBUTE(MaxSharedMemoryPerMultiprocessor) = LANESPEC_MOST_SHARED_BYTES,
  LANESPEC_ATTRIBUTE(MultiProcessorCount) = 16,
  LANESPEC_ATTRIBUTE(MultiprocessorCount) = 16,
  LANESPEC_ATTRIBUTE(ComputeCapabilityMajor) = LANESPEC_MAJOR,
  LANESPEC_ATTRIBUTE(ComputeCapabilityMinor) = LANESPEC_MINOR,
};
LANESPEC_CALL __api(DeviceGetAttribute)(int *value, LANESPEC_ATTRIBUTES attribute, int device) {
  *value = attribute;
  return __api(SetDevice)(device);
}

// Memory

LANESPEC_CALL __api(Malloc)(void **address, size_t bytes) {
  *address = lanespec::lanespec_cc_allocate(bytes);
  return lanespec::require(*address, __api(ErrorMemoryAllocation));
}
template <class T> LANESPEC_CALL __api(Malloc)(T **address, size_t bytes) {
  return __api(Malloc)((void **)address, bytes);
}
LANESPEC_CALL __api(Free)(void *address) {
  return lanespec::require(!address || lanespec::lanespec_cc_free(address));
}

#define LANESPEC_ALLOCATOR(name, last_parameter)                                                   \
  template <class T> LANESPEC_CALL __api(name)(T **address, size_t bytes, last_parameter) {        \
    return __api(Malloc)(address, bytes);                                                          \
  }
LANESPEC_ALLOCATOR(MallocManaged, unsigned = 1)
LANESPEC_ALLOCATOR(MallocHost, unsigned = 0)
LANESPEC_ALLOCATOR(HostAlloc, unsigned = 0)
LANESPEC_ALLOCATOR(MallocAsync, LANESPEC_ANY_STREAM)
LANESPEC_CALL __api(FreeHost)(void *address) { return __api(Free)(address); }
LANESPEC_CALL __api(FreeAsync)(void *address, LANESPEC_ANY_STREAM) { return __api(Free)(address); }

LANESPEC_CALL __api(MemcpyAsync)(void *to, const void *from, size_t bytes, __api(MemcpyKind) kind,
                                 LANESPEC_ANY_STREAM) {
  bool within = kind == __api(MemcpyDeviceToDevice);
  if (!lanespec::fits(to, bytes, within || kind == __api(MemcpyHostToDevice)) ||
      !lanespec::fits(from, bytes, within || kind == __api(MemcpyDeviceToHost)))
    return lanespec::note(__api(ErrorInvalidValue));
  memmove(to, from, bytes);
  return __api(Success);
}
LANESPEC_CALL __api(Memcpy)(void *to, const void *from, size_t bytes, __api(MemcpyKind) kind) {
  return __api(MemcpyAsync)(to, from, bytes, kind);
}
LANESPEC_CALL __api(Memcpy2D)(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                              size_t width, size_t height, __api(MemcpyKind) kind) {
  lanespec::Error error = lanespec::require(width <= to_pitch && width <= from_pitch);
  for (size_t row = 0; row < height && !error; row++)
    error = __api(Memcpy)((char *)to + row * to_pitch, (const char *)from + row * from_pitch, width,
                          kind);
  return error;
}
LANESPEC_CALL __api(MemsetAsync)(void *to, int byte, size_t bytes, LANESPEC_ANY_STREAM) {
  if (!lanespec::fits(to, bytes, true))
    return lanespec::note(__api(ErrorInvalidValue));
  memset(to, byte, bytes);
  return __api(Success);
}
LANESPEC_CALL __api(Memset)(void *to, int byte, size_t bytes) {
  return __api(MemsetAsync)(to, byte, bytes);
}

template <class T> LANESPEC_CALL __api(GetSymbolAddress)(void **address, const T &symbol) {
  *address = lanespec::lanespec_cc_variable((const void *)&symbol);
  // Through the C interface, a symbol comes as a pointer to it.
  if (!*address && std::is_pointer<T>::value)
    *address = lanespec::lanespec_cc_variable(*(void *const *)&symbol);
  return lanespec::require(*address, __api(ErrorInvalidSymbol));
}
template <class T>
LANESPEC_CALL __api(MemcpyToSymbol)(const T &symbol, const void *from, size_t bytes,
                                    size_t offset = 0,
                                    __api(MemcpyKind) kind = __api(MemcpyHostToDevice)) {
  void *to;
  lanespec::Error error = __api(GetSymbolAddress)(&to, symbol);
  return error ? error : __api(Memcpy)((char *)to + offset, from, bytes, kind);
}
template <class T>
LANESPEC_CALL __api(MemcpyFromSymbol)(void *to, const T &symbol, size_t bytes, size_t offset = 0,
                                      __api(MemcpyKind) kind = __api(MemcpyDeviceToHost)) {
  void *from;
  lanespec::Error error = __api(GetSymbolAddress)(&from, symbol);
  return error ? error : __api(Memcpy)(to, (char *)from + offset, bytes, kind);
}

// Streams and events

LANESPEC_CALL __api(StreamCreateWithFlags)(lanespec::Stream **stream, unsigned) {
  return *stream = new lanespec::Stream, __api(Success);
}
LANESPEC_CALL __api(StreamCreate)(lanespec::Stream **stream) {
  return __api(StreamCreateWithFlags)(stream, 0);
}
LANESPEC_CALL __api(StreamDestroy)(lanespec::Stream *stream) {
  return delete stream, __api(Success);
}
LANESPEC_CALL __api(StreamSynchronize)(lanespec::Stream *) { return __api(Success); }
LANESPEC_CALL __api(StreamQuery)(lanespec::Stream *) { return __api(Success); }

LANESPEC_CALL __api(EventCreateWithFlags)(lanespec::Event **event, unsigned) {
  return *event = new lanespec::Event, __api(Success);
}
LANESPEC_CALL __api(EventCreate)(lanespec::Event **event) {
  return __api(EventCreateWithFlags)(event, 0);
}
LANESPEC_CALL __api(EventDestroy)(lanespec::Event *event) { return delete event, __api(Success); }
LANESPEC_CALL __api(EventQuery)(lanespec::Event *event) {
  return lanespec::require(event, __api(ErrorInvalidResourceHandle));
}
LANESPEC_CALL __api(EventSynchronize)(lanespec::Event *event) { return __api(EventQuery)(event); }
LANESPEC_CALL __api(StreamWaitEvent)(lanespec::Stream *, lanespec::Event *event, unsigned = 0) {
  return __api(EventQuery)(event);
}
LANESPEC_CALL __api(EventRecord)(lanespec::Event *event, LANESPEC_ANY_STREAM) {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  if (event)
    event->recorded = true, event->milliseconds = now.tv_sec * 1e3 + now.tv_nsec / 1e6;
  return __api(EventQuery)(event);
}
LANESPEC_CALL __api(EventElapsedTime)(float *time, lanespec::Event *start, lanespec::Event *stop) {
  if (!start || !stop || !start->recorded || !stop->recorded)
    return lanespec::note(__api(ErrorInvalidResourceHandle));
  *time = float(stop->milliseconds - start->milliseconds);
  return __api(Success);
}

// Kernels

template <class Kernel>
LANESPEC_CALL __api(FuncSetAttribute)(Kernel *kernel, __api(FuncAttribute) attribute, int value) {
  if (attribute != __api(FuncAttributeMaxDynamicSharedMemorySize))
    return __api(Success);
  if (value < 0)
    return lanespec::note(__api(ErrorInvalidValue));
  return lanespec::note(lanespec::lanespec_cc_allow_dynamic_shared((const void *)kernel, value));
}

extern "C" LANESPEC_CALL __api(LaunchKernel)(const void *kernel, dim3 grid, dim3 block,
                                             void **arguments, size_t shared = 0,
                                             LANESPEC_ANY_STREAM) {
  return lanespec::note(
      lanespec::lanespec_cc_launch(kernel, grid, block, arguments, shared, LANESPEC_IS_CUDA));
}
