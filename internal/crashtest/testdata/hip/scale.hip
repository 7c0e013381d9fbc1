// A HIP program that builds without ROCm. It is never run.
#define DEVICE __attribute__((device))
#define KERNEL __attribute__((global))

struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);

DEVICE static inline float fetch(const float *from, int i) { return from[i] * from[i + 7]; }

DEVICE static inline float blend(const float *from, int i) { return fetch(from, i) + fetch(from + 64, i); }

KERNEL void scale(float *to, const float *from) {
  int i = __builtin_amdgcn_workitem_id_x();
  to[i] = blend(from, i);
}

extern "C" KERNEL void clear(float *to) { to[__builtin_amdgcn_workitem_id_x()] = 0; }

int main() { return 0; }
