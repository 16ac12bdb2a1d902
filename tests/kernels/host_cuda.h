// Plays CUDA's blocks, threads and barriers on one host thread, so that a .cu file builds as C++.
//
// Blocks run one after another. Each thread of a block is a fibre that runs until its next barrier, and
// the order of the fibres is reversed from block to block, so that a missing barrier shows.

#include <setjmp.h>
#include <ucontext.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <functional>
#include <utility>

#define __global__
#define __device__
#define __shared__ static

using std::max;
using std::min;

static struct { unsigned x; } threadIdx, blockIdx;

namespace host {

constexpr int MAX_THREADS = 256, STACK_BYTES = 64 << 10;
enum Error { OK, DIVERGENT_BARRIER, WRONG_ARGUMENTS, TOO_MANY_THREADS };

static jmp_buf scheduler, fibres[MAX_THREADS];
static bool finished[MAX_THREADS];
static int shuffles[MAX_THREADS];
static std::function<void()> body;

// swapcontext makes a system call at every switch, so it only starts the fibres.
static __attribute__((noinline)) void suspend() {
    if (!_setjmp(fibres[threadIdx.x])) _longjmp(scheduler, 1);
}

static __attribute__((noinline)) void resume(int thread) {
    threadIdx.x = thread;
    if (!_setjmp(scheduler)) _longjmp(fibres[thread], 1);
}

static void fibre() {
    for (;;) {
        suspend();
        body();
        finished[threadIdx.x] = true;
    }
}

static __attribute__((noinline)) void start(int thread) {
    alignas(16) static char stacks[MAX_THREADS][STACK_BYTES];
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = stacks[thread];
    context.uc_stack.ss_size = STACK_BYTES;
    makecontext(&context, fibre, 0);
    threadIdx.x = thread;
    if (!_setjmp(scheduler)) setcontext(&context);
}

static int run(int blocks, int threads) {
    static int started = 0;
    if (threads > MAX_THREADS) return TOO_MANY_THREADS;
    while (started < threads) start(started++);
    for (int block = 0; block < blocks; ++block) {
        blockIdx.x = block;
        std::fill_n(shuffles, threads, 0);
        for (int done = 0; done < threads;) {
            std::fill_n(finished, threads, false);
            for (int i = 0; i < threads; ++i) resume(block % 2 ? threads - 1 - i : i);
            done = std::count(finished, finished + threads, true);
            if (done && done < threads) {
                started = 0;  // some fibres are stuck inside the kernel
                return DIVERGENT_BARRIER;
            }
        }
    }
    return OK;
}

template <typename T>
T read(const void* bytes) {
    T value;
    std::memcpy(&value, bytes, sizeof value);
    return value;
}

template <typename... Parameters, size_t... I>
int prepare(void (*kernel)(Parameters...), void** values, const int* sizes, std::index_sequence<I...>) {
    if (((sizes[I] != sizeof(Parameters)) || ...)) return WRONG_ARGUMENTS;
    body = [=] { kernel(read<Parameters>(values[I])...); };
    return OK;
}

// Arguments come as the driver takes them, an array of pointers, here with their sizes to be checked.
template <typename... Parameters>
int launch(void (*kernel)(Parameters...), int blocks, int threads, int count, void** values, int* sizes) {
    if (count != sizeof...(Parameters)) return WRONG_ARGUMENTS;
    const int error = prepare(kernel, values, sizes, std::index_sequence_for<Parameters...>());
    return error ? error : run(blocks, threads);
}

}  // namespace host

static void __syncthreads() { host::suspend(); }

// Played as a barrier, so all threads of the block must take part. Two sets of values take turns: a thread
// may offer its next one before the others have taken the last.
static float __shfl_xor_sync(unsigned, float value, int gap) {
    static float offered[2][host::MAX_THREADS];
    const int turn = host::shuffles[threadIdx.x]++ % 2;
    offered[turn][threadIdx.x] = value;
    host::suspend();
    return gap < 32 ? offered[turn][threadIdx.x ^ gap] : NAN;
}

#define EXPORT(kernel)                                                                              \
    extern "C" int launch_##kernel(int blocks, int threads, int count, void** values, int* sizes) { \
        return host::launch(kernel, blocks, threads, count, values, sizes);                         \
    }
