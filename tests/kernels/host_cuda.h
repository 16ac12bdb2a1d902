// What a .cu file needs to build as C++; host_cuda.cpp runs it. Kernels are compiled for each random size,
// so this includes no header, which would take longer than they do.

#define __global__
#define __device__
#define __forceinline__
#define __launch_bounds__(...)
#define __shared__ static
#define __ldg(address) (*(address))

using size_t = decltype(sizeof 0);
extern struct Index { unsigned x; } threadIdx, blockIdx, gridDim;

extern "C" float expf(float), logf(float), sqrtf(float), tanhf(float), asinhf(float);
extern "C" float fminf(float, float), fmaxf(float, float);
static auto min(auto a, decltype(a) b) { return a < b ? a : b; }
static auto max(auto a, decltype(a) b) { return a < b ? b : a; }

void __syncthreads();
float __shfl_xor_sync(unsigned lanes, float value, int gap);
