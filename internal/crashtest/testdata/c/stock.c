/* The shop's library: a shared one where the build allows it. */
#include "stock.h"

int stock_each(const struct item *first, item_visitor visit, void *context) {
  int sum = 0;
  for (const struct item *item = first; item; item = item->next)
    sum += visit(item, context);
  return sum;
}

static __attribute__((noinline)) int take(struct item *item, int count) {
  item->count -= count;
  return item_cost(item);
}

int stock_reserve(struct item *item, int count) {
  if (count <= 0)
    return 0;
  return take(item, count) + 1;
}
