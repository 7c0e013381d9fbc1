struct point {
  int x, y;
};
int other(int n);
static inline int shout(struct point p) { return printf("%d %d", p.x, p.y); }
static inline int scale(int n) { return n > 3 ? shout((struct point){n, 1}) * 3 : n; }
