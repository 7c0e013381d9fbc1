#include <stdio.h>
#include "calls.h"

__attribute__((noinline)) int leaf(int n) { return scale(n) + puts("leaf"); }
__attribute__((noinline)) int hop(int n) { return leaf(n + 1); }
__attribute__((noinline)) int leave(const char *s) { return puts(s); }
int unused(int n) { return scale(n) * printf("%d", n); }

int main(int argc, char **argv) {
  int total = 0;
  for (int i = 0; i < argc; i++) total += scale(other(i));
  return hop(total) + leave(argv[0]) + 1;
}
