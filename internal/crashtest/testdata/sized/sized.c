// usage: sized THREADS MEBIBYTES. Aborts with that many threads, each with a
// stack of its own shape, and a heap that compresses about fivefold.
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { DEPTH = 12 };

static pthread_barrier_t arrived;
static volatile long turns;
long *heap;

static void descend(long path, int depth);

__attribute__((noipa)) static void left(long path, int depth) {
  descend(path, depth);
  turns--;
}

__attribute__((noipa)) static void right(long path, int depth) {
  descend(path, depth);
  turns++;
}

static inline void descend(long path, int depth) {
  if (depth == DEPTH) {
    pthread_barrier_wait(&arrived);
    pause();
  } else if (path >> depth & 1) {
    right(path, depth + 1);
  } else {
    left(path, depth + 1);
  }
}

static void *work(void *path) {
  descend((long)path, 0);
  return NULL;
}

int main(int argc, char **argv) {
  if (argc != 3)
    return 2;
  long threads = atol(argv[1]), words = (atol(argv[2]) << 20) / sizeof *heap;
  heap = malloc(words * sizeof *heap);
  for (long i = 0; i < words; i++)
    heap[i] = i % 4 ? i % 64 : rand();
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 64 << 10);
  pthread_barrier_init(&arrived, NULL, threads + 1);
  for (long i = 0; i < threads; i++) {
    pthread_t thread;
    if (pthread_create(&thread, &small, work, (void *)i) != 0)
      return 1;
  }
  pthread_barrier_wait(&arrived);
  sleep(1);
  abort();
}
