/* A shop that dies in the way that its argument names. */
#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "stock.h"

#define NOINLINE __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))

enum { STACK_SIZE = 192 * 1024, SETTLE_MICROSECONDS = 200000 /* for other threads to block */ };

static struct item pears = {"pears", 3, 4, NULL};
static struct item apples = {"apples", 2, 10, &pears};

/* Volatile, so that the compiler cannot see the crashes coming. */
static struct item *volatile missing;
static int (*volatile discount)(int);
static volatile int ledger;

INLINE int with_tax(const struct item *item, int percent) {
  int cost = item_cost(item);
  return cost + cost * percent / 100;
}

NOINLINE int total(const struct item *cart, int percent) {
  int sum = with_tax(cart, percent);
  ledger = sum;
  return sum;
}

NOINLINE int checkout(const struct item *cart) {
  char receipt[40 + ledger % 8];
  int sum = total(cart, 20 + ledger);
  snprintf(receipt, sizeof receipt, "total %d", sum);
  return puts(receipt) + sum;
}

static void segfault(void) { ledger = checkout(missing); }

NOINLINE int audit(int balance) {
  if (balance < 0) {
    fputs("the books do not balance\n", stderr);
    abort();
  }
  return ledger += balance;
}

static void aborts(void) { ledger = audit(ledger - 1); }

NOINLINE int refund(const struct item *item, int count) {
  assert(count <= item->count);
  return ledger -= item->price * count;
}

static void asserts(void) { ledger = refund(&apples, ledger + 11); }

static int by_cost(const void *a, const void *b) {
  return item_cost(*(struct item *const *)a) - item_cost(*(struct item *const *)b);
}

static void sorts(void) {
  struct item *shelf[] = {&apples, &pears, &apples, &pears, &pears, missing, &apples};
  qsort(shelf, sizeof shelf / sizeof *shelf, sizeof *shelf, by_cost);
  ledger = shelf[0]->price;
}

static int reserve_missing(const struct item *item, void *context) {
  return stock_reserve(missing, item->count) + *(int *)context;
}

static void library(void) {
  int fee = 1;
  ledger = stock_each(&apples, reserve_missing, &fee);
}

NOINLINE int settle(const struct item *cart, int percent) { return total(cart, percent + ledger); }

NOINLINE int pay(const struct item *cart) {
  ledger++;
  return settle(cart, ledger);
}

static void tail_call(void) { ledger = pay(missing); }

NOINLINE int apply_discount(int price) { return discount(price) + 1; }

static void null_call(void) { ledger = apply_discount(ledger); }

static void on_reload(int number) { ledger = checkout(missing) + number; }

static void handler(void) {
  signal(SIGUSR1, on_reload);
  raise(SIGUSR1);
  ledger++;
}

static void on_fault(int number, siginfo_t *info, void *context) {
  ledger = audit(-number) + info->si_code + (context != NULL);
}

static void altstack(void) {
  stack_t stack = {.ss_sp = malloc(STACK_SIZE), .ss_size = STACK_SIZE};
  struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  sigaltstack(&stack, NULL);
  sigaction(SIGSEGV, &action, NULL);
  ledger = checkout(missing);
}

static void vdso(void) { ledger = clock_gettime(CLOCK_MONOTONIC_COARSE, (struct timespec *)missing); }

static pthread_t spawn(void *(*run)(void *), void *argument) {
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_SIZE);
  if (pthread_create(&thread, &attributes, run, argument) != 0)
    exit(3);
  return thread;
}

NOINLINE int count_bundles(int depth) {
  volatile char label[1000];
  label[0] = (char)depth;
  return depth < 0 ? 0 : count_bundles(depth + 1) + label[0];
}

static void *bundler(void *unused) {
  usleep(SETTLE_MICROSECONDS);
  ledger = count_bundles(ledger);
  return unused;
}

static void overflow(void) { pthread_join(spawn(bundler, NULL), NULL); }

/* Small frames: more than 130,000 fit in a stack of 8 MiB. */
NOINLINE int count_parts(int depth) {
  volatile int parts[8];
  parts[0] = depth;
  return depth < 0 ? 0 : count_parts(depth + 1) + parts[0];
}

static void deep_overflow(void) { ledger = count_parts(ledger); }

static pthread_mutex_t till = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t queue = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t customer = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t opening;

NOINLINE void wait_for_customer(void) {
  pthread_mutex_lock(&queue);
  while (!missing)
    pthread_cond_wait(&customer, &queue);
  pthread_mutex_unlock(&queue);
}

static void *clerk(void *number) {
  pthread_barrier_wait(&opening);
  switch ((uintptr_t)number % 3) {
  case 0:
    wait_for_customer();
    break;
  case 1:
    pthread_mutex_lock(&till);
    break;
  default:
    sleep(1000);
  }
  ledger++;
  return NULL;
}

static void crash_among(unsigned clerks) {
  pthread_mutex_lock(&till);
  pthread_barrier_init(&opening, NULL, clerks + 1);
  for (uintptr_t i = 0; i < clerks; i++)
    spawn(clerk, (void *)i);
  pthread_barrier_wait(&opening);
  usleep(SETTLE_MICROSECONDS + 200 * clerks);
  ledger = checkout(missing);
}

static void threads(void) { crash_among(6); }

static void many_threads(void) { crash_among(1999); }

#if UINTPTR_MAX > 0xffffffff
/* One touched page makes the kernel dump the whole mapping, as a hole. */
static void large(void) {
  char *warehouse = mmap(NULL, 5ul << 30, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (warehouse == MAP_FAILED)
    exit(3);
  warehouse[0] = 1;
  ledger = checkout(missing);
}
#endif

#ifdef __aarch64__
/* Runs on a stack whose addresses have a tag in their top byte. */
static void tagged(void) {
  static ucontext_t fiber;
  getcontext(&fiber);
  fiber.uc_stack.ss_sp = (void *)((uintptr_t)malloc(STACK_SIZE) | 0x2aul << 56);
  fiber.uc_stack.ss_size = STACK_SIZE;
  makecontext(&fiber, library, 0);
  setcontext(&fiber);
}
#endif

static const struct {
  const char *name;
  void (*run)(void);
} scenarios[] = {
    {"segfault", segfault},
    {"abort", aborts},
    {"assert", asserts},
    {"qsort", sorts},
    {"library", library},
    {"tail-call", tail_call},
    {"null-call", null_call},
    {"handler", handler},
    {"altstack", altstack},
    {"vdso", vdso},
    {"overflow", overflow},
    {"deep-overflow", deep_overflow},
    {"threads", threads},
    {"many-threads", many_threads},
#if UINTPTR_MAX > 0xffffffff
    {"large", large},
#endif
#ifdef __aarch64__
    {"tagged", tagged},
#endif
};

int main(int argc, char **argv) {
  for (size_t i = 0; argc == 2 && i < sizeof scenarios / sizeof *scenarios; i++)
    if (strcmp(argv[1], scenarios[i].name) == 0)
      scenarios[i].run();
  fputs("no such scenario, or it did not crash\n", stderr);
  return 2;
}
