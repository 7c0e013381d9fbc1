// Throws or aborts in total.
function total(how) {
  if (how === "abort") process.abort(); // abort
  throw new TypeError("hunter2"); // total
}
function checkout() {
  total(process.argv[2]); // checkout
}
checkout();
