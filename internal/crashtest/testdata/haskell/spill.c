#include <unistd.h>

int *volatile shelf;

int spill(int n) { return *shelf + n; }

int relay(int (*back)(void)) { return back() + 1; }

void linger(void) {
  for (;;) pause();
}
