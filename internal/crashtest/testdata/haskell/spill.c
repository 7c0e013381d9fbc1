#include <stdlib.h>
#include <unistd.h>

int *volatile shelf;

int spill(int n) {
  if (n == 2) abort();
  return *shelf + n;
}

int relay(int (*back)(void)) { return back() + 1; }

void linger(void) {
  for (;;) pause();
}
