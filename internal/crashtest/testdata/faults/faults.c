// Each scenario dies in a way that has a finding, or must have none.
#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
enum { SETTLE_MICROSECONDS = 300000, STACK_SIZE = 128 * 1024 };

struct account { int history[6], balance; };
static struct account *volatile account;
static void (*volatile callback)(void);
static char *volatile bytes;
static volatile int zero, sink = 7;

KEEP static void null(void) { sink = account->balance; }
KEEP static void poke(void *at) { bytes = at; *bytes = 1; }
KEEP static int descend(int depth) {
  volatile int local[40] = {depth};
  return zero ? 0 : descend(depth + 1) + local[zero];
}
KEEP static void smash(void) {
  char name[8];
  bytes = name;
  for (int i = 0; i < 24; i++) bytes[i] = 'x';
}

static void raise_again(int number) { signal(number, SIG_DFL); raise(number); }
static void report(int number, siginfo_t *info, void *context) { abort(); }

static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER, vault = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t both;
static sem_t empty;

static void *cross(void *first) {
  pthread_mutex_lock(first);
  pthread_barrier_wait(&both);
  pthread_mutex_lock(first == &ledger ? &vault : &ledger);
  return NULL;
}
static pthread_rwlock_t prices = PTHREAD_RWLOCK_INITIALIZER, rates = PTHREAD_RWLOCK_INITIALIZER;
static void *cross_read_write(void *first) {
  pthread_rwlock_wrlock(first);
  pthread_barrier_wait(&both);
  first == &prices ? pthread_rwlock_rdlock(&rates) : pthread_rwlock_wrlock(&prices);
  return NULL;
}
static void *take(void *mutex) { pthread_mutex_lock(mutex); return NULL; }
static void *await_condition(void *mutex) { take(mutex); pthread_cond_wait(&never, mutex); return NULL; }
static void *await_semaphore(void *unused) { sem_wait(&empty); return NULL; }
static void *await_thread(void *thread) { pthread_join((pthread_t)thread, NULL); return NULL; }
static void *overflow(void *unused) { sink = descend(0); return NULL; }

static pthread_t start(void *(*run)(void *), void *argument) {
  pthread_t thread;
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, STACK_SIZE);
  pthread_create(&thread, &small, run, argument);
  return thread;
}

static void signal_later(int number) {
  if (fork() != 0) return;
  usleep(SETTLE_MICROSECONDS);
  kill(getppid(), number);
  _exit(0);
}

static void deadlock(int number, int protocol) {
  pthread_mutexattr_t kind;
  pthread_mutexattr_init(&kind);
  pthread_mutexattr_setprotocol(&kind, protocol);
  pthread_mutex_init(&vault, &kind);
  signal_later(number);
  pthread_barrier_init(&both, NULL, 2);
  start(cross, &vault);
  cross(&ledger);
}

int main(int argc, char **argv) {
#define ON(name) if (strcmp(argv[1], name) == 0)
  ON("null") null();
  ON("null-call") callback();
  ON("unmapped") poke((void *)0x12345678);
  ON("non-canonical") poke((void *)(uintptr_t)0x4141414141414141);
  ON("read-only") poke("constant");
  ON("guard") poke(mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ON("short-file") poke(mmap(NULL, 4096, PROT_WRITE, MAP_SHARED, memfd_create("empty", 0), 0));
  ON("divide") sink = sink / zero;
  ON("overflow") overflow(NULL);
  ON("thread-overflow") pthread_join(start(overflow, NULL), NULL);
  ON("assert") assert(sink == 8);
  ON("double-free") { bytes = malloc(24); free(bytes); free(bytes); }
  ON("bad-free") { bytes = calloc(1, 64); bytes += 17; free(bytes); }
  ON("smash") smash();
  ON("raised-again") { signal(SIGSEGV, raise_again); null(); }
  ON("altstack") {
    sigaltstack(&(stack_t){.ss_sp = malloc(STACK_SIZE), .ss_size = STACK_SIZE}, NULL);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = report, .sa_flags = SA_SIGINFO | SA_ONSTACK}, NULL);
    null();
  }
  ON("raise") raise(SIGSEGV);
  ON("killed") { signal_later(SIGSEGV); pause(); }
  ON("deadlock") deadlock(SIGABRT, PTHREAD_PRIO_NONE);
  ON("inheriting") deadlock(SIGABRT, PTHREAD_PRIO_INHERIT);
  ON("snapshot") deadlock(SIGSTOP, PTHREAD_PRIO_NONE);
  ON("read-write") {
    signal_later(SIGABRT);
    pthread_barrier_init(&both, NULL, 2);
    start(cross_read_write, &rates);
    cross_read_write(&prices);
  }
  ON("relock") { signal_later(SIGABRT); take(&vault); take(&vault); }
  ON("wait") { take(&vault); start(take, &vault); }
  ON("abandoned") { pthread_join(start(take, &vault), NULL); start(take, &vault); }
  ON("healthy") {
    sem_init(&empty, 0, 0);
    start(await_condition, &vault);
    start(await_condition, &vault);
    start(await_thread, (void *)start(await_semaphore, NULL));
  }
  usleep(SETTLE_MICROSECONDS);
  abort();
}
