/* Needs no headers, so that it builds for any processor. */
extern int report(const char *what, long long n);

static inline int check(int n) { return n > 9 ? report("large", n) : n; }

int sum(const int *values, int count) {
  int total = 0;
  for (int i = 0; i < count; i++) total += check(values[i]);
  return total;
}
