// How the kernels find a batch, and their places in it.

// cuda_batch.py fills the counts and the windows, and has the same fields.
struct Counts {
    int rows, segments;
};

// The columns of one network row lie in a circle of `slots`, the first of them at `oldest`.
struct alignas(16) Window {
    const float* columns;
    int oldest, slots;

    __device__ int slot(int x) const { return oldest + x - (oldest + x < slots ? 0 : slots); }
    // A plain load might be of shared memory, for all the compiler knows, and would wait for stores to it.
    __device__ float at(int index) const { return __ldg(columns + index); }
};

// Floats that are loaded or stored by one instruction.
template <int COUNT>
struct alignas(4 * COUNT) Floats {
    float at[COUNT];
};

struct Division {
    int quotient, remainder;
};

// Hides how small the numbers are. The compiler would otherwise pack them into 16 bits or 8, and spend more
// on converting than that saves, in instructions that the emulator does not know.
__device__ inline Division divide(unsigned index, unsigned by) {
    asm("" : "+r"(index));
    int remainder = index % by;
    if (by > 1) asm("" : "+r"(remainder));
    return {int(index / by), remainder};
}
