// Reductions over the threads of a block.

constexpr int THREADS = 128;  // in every block; launch.py has the same number

struct Sum {
    __device__ float operator()(float a, float b) const { return a + b; }
};
struct Min {
    __device__ float operator()(float a, float b) const { return fminf(a, b); }
};
struct Max {
    __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

// Combines the values of each `group` consecutive threads, a power of two, and gives all of them the
// result. Every thread of the block must call it.
template <typename Combine>
__device__ float reduce(float value, Combine combine, int group = THREADS) {
    __shared__ float partial[THREADS];
    const int me = threadIdx.x, rank = me % group;
    partial[me] = value;
    __syncthreads();
    for (int half = group / 2; half > 0; half /= 2) {
        if (rank < half) partial[me] = combine(partial[me], partial[me + half]);
        __syncthreads();
    }
    value = partial[me - rank];
    __syncthreads();  // or the next call would overwrite what a slower thread has yet to read
    return value;
}
