// Goes wrong in the way that its argument names, always below checkout and main.
#include <execinfo.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int *cart, sold;

static inline __attribute__((always_inline)) int price(int *item) {
  return *item; // price
}
int total(int *items, const char *note) {
  return price(items); // total
}
void fill(void) {
  cart = malloc(40); // fill
}
void empty(void) {
  free(cart); // empty
}
void *sell(void *arg) {
  sold++; // sell
  return arg;
}
void dump(void) {
  void *frames[16];
  backtrace_symbols_fd(frames, backtrace(frames, 16), 2);
  FILE *maps = fopen("/proc/self/maps", "r");
  for (int c; (c = getc(maps)) != EOF;) putc(c, stderr);
}
int checkout(const char *how) {
  if (!strcmp(how, "freed")) fill(), empty();
  if (!strcmp(how, "leak")) return fill(), cart = 0, 0;
  if (!strcmp(how, "overflow")) return 2147483647 + (int)strlen(how); // overflow
  if (!strcmp(how, "dump")) return dump(), 0;
  if (!strcmp(how, "race")) {
    pthread_t clerk;
    pthread_create(&clerk, 0, sell, 0); // create
    usleep(300000);
    sell(0); // race
    return pthread_join(clerk, 0);
  }
  return total(cart, "hunter2"); // checkout
}
int main(int argc, char **argv) {
  return checkout(argv[1]) * 0; // main
}
