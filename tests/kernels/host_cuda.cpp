// Plays CUDA's blocks, threads, barriers and shuffles on one host thread.
//
// Each thread is a fibre. A warp's fibres take turns from shuffle to shuffle until they reach a barrier.
// This checks what a kernel computes; races and overruns are left to the emulator.

#include <setjmp.h>
#include <ucontext.h>

constexpr int MOST_THREADS = 256, STACK_BYTES = 64 << 10;
enum Wait { SHUFFLE = 1, BARRIER, FINISHED };
using Kernel = void (*)(long, long, long, long, long, long);  // addresses and integers alike go in registers

Index threadIdx, blockIdx, gridDim;
static jmp_buf scheduler, fibres[MOST_THREADS];
static Kernel kernel;
static const long* arguments;
static int turn;

// swapcontext makes a system call at every switch, so it only starts the fibres.
static void suspend(Wait wait) {
    if (!_setjmp(fibres[threadIdx.x])) _longjmp(scheduler, wait);
}

static void fibre() {
    for (;;) {
        suspend(FINISHED);
        kernel(arguments[0], arguments[1], arguments[2], arguments[3], arguments[4], arguments[5]);
    }
}

static int resume(int thread) {
    alignas(16) static char stacks[MOST_THREADS][STACK_BYTES];
    static bool started[MOST_THREADS];
    static ucontext_t context;
    threadIdx.x = thread;
    if (!started[thread] && !_setjmp(scheduler)) {
        started[thread] = true;
        getcontext(&context);
        context.uc_stack.ss_sp = stacks[thread];
        context.uc_stack.ss_size = STACK_BYTES;
        makecontext(&context, fibre, 0);
        setcontext(&context);
    }
    const int wait = _setjmp(scheduler);
    if (!wait) _longjmp(fibres[thread], 1);
    return wait;
}

extern "C" void launch_on_host(Kernel function, int blocks, int threads, const long* values) {
    kernel = function, arguments = values, gridDim.x = blocks;
    for (blockIdx.x = 0; blockIdx.x < gridDim.x; ++blockIdx.x) {
        for (int wait = 0; wait != FINISHED;) {
            for (int warp = 0; warp < threads; warp += 32) {
                do {
                    turn ^= 1;
                    for (int lane = 0; lane < 32; ++lane) wait = resume(warp + lane);
                } while (wait == SHUFFLE);
            }
        }
    }
}

void __syncthreads() { suspend(BARRIER); }

// Two sets of values take turns, since a thread offers its next one before the others have taken the last.
float __shfl_xor_sync(unsigned, float value, int gap) {
    static float offered[2][32];
    offered[turn][threadIdx.x % 32] = value;
    suspend(SHUFFLE);
    return offered[turn ^ 1][threadIdx.x % 32 ^ gap];
}
