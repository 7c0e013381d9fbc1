/**
 * Returns a function for one item, which gathers its calls until the engine has
 * nothing else to do, and then does the work for all of them at once.
 * @template Item, Result
 * @param {(items: Item[]) => Promise<Result[]>} work
 * @returns {(item: Item) => Promise<Result>}
 */
export function batched(work) {
  /** @type {{items: Item[], results: Promise<Result[]>} | undefined} */
  let open;
  return async (item) => {
    if (!open) {
      /** @type {Item[]} */
      const items = [];
      const results = Promise.resolve().then(() => {
        open = undefined;
        return work(items);
      });
      open = { items, results };
    }
    const index = open.items.push(item) - 1;
    return /** @type {Result} */ ((await open.results)[index]);
  };
}
