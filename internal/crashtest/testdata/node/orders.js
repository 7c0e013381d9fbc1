// Dies in the way that its first argument names, after writing its own stack to a file.
const { writeFileSync } = require("node:fs");
const [death, compiler = "OptimizeFunctionOnNextCall", deoptimise] = process.argv.slice(2);
const v8 = (intrinsic) => new Function("f", `%${intrinsic}(f)`);
Error.stackTraceLimit = Infinity;
let armed = false;

const deaths = {
  abort() {
    process.abort();
  },
  uncaught() {
    throw new TypeError("no such order: 17");
  },
  undefined() {
    return deaths.none.length;
  },
  heap() {
    for (const kept = []; ; ) kept.push(new Array(10000).fill(kept));
  },
};

function die(count, ratio, text, wide, rope, slice, nothing, list, callback) {
  if (!armed) return 0;
  if (deoptimise) v8("DeoptimizeFunction")(optimised);
  writeFileSync("stack", new Error().stack);
  deaths[death]();
  return [count, ratio, text, wide, rope, slice, nothing, list, callback];
}

const long = ["this is the start", "of a longer text"].join(" ");
const values = [-42, 1.5, "hunter2\n", "żółw", long + long.length, long.slice(5), undefined, [1, 2], die];

function leaf(n) {
  return die(...values) + n;
}

function inlined(n) {
  return leaf(n) + 1;
}

function optimised(n) {
  return inlined(n) + 2;
}

class Order {
  constructor(n) {
    this.totals = [n].map((each) => optimised(each));
  }
  static get latest() {
    return new Order(7);
  }
}

function baseline(name) {
  const order = Order[name];
  return order;
}

v8("NeverOptimizeFunction")(die);
for (const f of [leaf, inlined, optimised]) v8("PrepareFunctionForOptimization")(f);
for (let i = 0; i < 10; i++) optimised(i);
v8(compiler)(optimised);
optimised(1);
baseline("name");
v8("CompileBaseline")(baseline);
armed = true;
// A script's name may hold its source.
const source = "(f) => f('latest')";
require("node:vm").runInThisContext(source, { filename: `data:text/javascript,${source}` })(baseline);
