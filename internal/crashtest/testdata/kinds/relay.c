/* A library with thread-local storage of its own. */
__thread long in_library = 100;

int through_library(int (*back)(int), int seed) {
  static __thread int depth = 1;
  depth += seed, in_library += seed;
  return back(seed) + depth;
}
