#include <unistd.h>

struct walk;

// The buffer keeps whatever earlier calls left in its place.
int courier(int (*deliver)(struct walk *), struct walk *walk) {
  volatile char untouched[1500];
  untouched[0] = 1;
  return (deliver ? deliver(walk) : pause()) + untouched[0];
}
