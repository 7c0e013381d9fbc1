// Many threads, each of which litters its stack with the return addresses of
// finished calls, and then waits in the C library at the end of a random path.
#include <alloca.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STEP __attribute__((noinline)) static int
enum { THREADS = 48 };

struct walk {
  unsigned seed;
  int depth, waits;
};

int courier(int (*deliver)(struct walk *), struct walk *walk);
STEP step(struct walk *w);

static int waiting;
static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
static __thread struct walk *interrupted;
static __thread int handled;

static unsigned pick(struct walk *w, unsigned n) {
  w->seed = w->seed * 1103515245 + 12345;
  return (w->seed >> 16) % n;
}

STEP finish(struct walk *w) {
  char text[40];
  if (!w->waits)
    return snprintf(text, sizeof text, "%u %f", w->seed, w->seed / 3.0);
  __atomic_add_fetch(&waiting, 1, __ATOMIC_SEQ_CST);
  switch (pick(w, 5)) {
  case 0: return pause() + 1;
  case 1: return poll(NULL, 0, -1) + 2;
  case 2: return pthread_mutex_lock(&held) + 3;
  case 3: return sleep(1000) + 4;
  default: return courier(NULL, w) + 5;
  }
}

STEP plain(struct walk *w) { return step(w) + 1; }
STEP tail(struct walk *w) { return step(w); }
STEP library(struct walk *w) { return courier(plain, w) + 1; }

STEP roomy(struct walk *w) {
  volatile char untouched[700];
  untouched[0] = 1;
  return step(w) + untouched[0];
}

STEP varying(struct walk *w) {
  volatile char *untouched = alloca(16 + pick(w, 300));
  untouched[0] = 1;
  return step(w) + untouched[0];
}

static int compare(const void *a, const void *b) { return step(*(struct walk **)a) + (a < b); }

STEP sorting(struct walk *w) {
  struct walk *two[] = {w, w};
  qsort(two, 2, sizeof *two, compare);
  return two[0]->depth;
}

static void on_signal(int number) { handled = step(interrupted) + number; }

STEP signalled(struct walk *w) {
  interrupted = w;
  return raise(SIGUSR1) + handled;
}

static int (*volatile const paths[])(struct walk *) = {plain, tail, library, roomy, varying, sorting, signalled};

STEP step(struct walk *w) {
  if (w->depth-- == 0)
    return finish(w) + 1;
  if (w->waits) {
    struct walk earlier = {w->seed + 1, pick(w, 9), 0};
    step(&earlier);
  }
  switch (pick(w, 14)) {
  case 0: return plain(w) + 1;
  case 1: return tail(w) + 2;
  case 2: return library(w) + 3;
  case 3: return roomy(w) + 4;
  case 4: return varying(w) + 5;
  case 5: return sorting(w) + 6;
  case 6: return signalled(w) + 7;
  default: return paths[pick(w, 7)](w) + 8;
  }
}

static void *run(void *seed) {
  struct walk w = {(unsigned)(size_t)seed * 7919, 4, 1};
  return (void *)(size_t)(step(&w) + 1);
}

int main(void) {
  struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_NODEFER};
  pthread_attr_t small;
  pthread_t thread;
  sigaction(SIGUSR1, &action, NULL);
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 192 << 10);
  pthread_mutex_lock(&held);
  for (size_t i = 0; i < THREADS; i++)
    pthread_create(&thread, &small, run, (void *)i);
  while (__atomic_load_n(&waiting, __ATOMIC_SEQ_CST) < THREADS)
    usleep(10000);
  usleep(200000);
  abort();
}
