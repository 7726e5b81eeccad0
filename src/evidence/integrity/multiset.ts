/** The items left once each of `others` has cancelled one item with the same key. */
export function subtract<Item>(
  items: Item[],
  others: Item[],
  keyOf: (item: Item) => string = String,
): Item[] {
  const unspent = Map.groupBy(others, keyOf);
  return items.filter((item) => unspent.get(keyOf(item))?.pop() === undefined);
}
