#ifndef STOCK_H
#define STOCK_H

struct item {
  const char *name;
  int price;
  int count;
  struct item *next;
};

typedef int (*item_visitor)(const struct item *item, void *context);

int stock_each(const struct item *first, item_visitor visit, void *context);
int stock_reserve(struct item *item, int count);

static inline __attribute__((always_inline)) int item_cost(const struct item *item) {
  return item->price * item->count;
}

#endif
