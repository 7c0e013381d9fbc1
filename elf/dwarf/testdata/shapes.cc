// Names that are hard to spell, in code that is inlined in many ways.
#include <algorithm>
#include <cstdio>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <vector>

namespace {
struct Hidden {
  __attribute__((noinline)) int twice(unsigned long n) const { return std::printf("%lu", 2 * n); }
};
template <class T, int N, char C> __attribute__((noinline)) int pick(T t) { return std::printf("%p%d%c", (void *)&t, N, C); }
}  // namespace

namespace shop {
enum class Unit { piece, box };
template <class T> struct Cart {
  std::vector<T> items;
  void add(const T &item) & { items.push_back(item); }
  bool operator<(const Cart &other) const { return items < other.items; }
  operator bool() const { return !items.empty(); }
  ~Cart() { std::puts("done"); }
};
template <Unit U, bool B> int count() { return std::puts(B ? "a" : "b"); }
std::string label(int n) { return std::to_string(n); }
int apply(const std::function<int(int)> &f, int (*g)(const char *)) { return f(1) + g("x"); }
}  // namespace shop

int unused(int n) { return std::printf("%d", n); }

int main(int argc, char **argv) {
  struct Local {
    static int run(const char *s) { return std::puts(s); }
  };
  shop::Cart<unsigned long> cart;
  cart.add(argc);
  std::map<std::string, std::shared_ptr<short>> names;
  names[shop::label(argc)] = std::make_shared<short>(1);
  std::sort(cart.items.begin(), cart.items.end(), [](unsigned long a, unsigned long b) { return a > b; });
  std::thread([&] { Hidden().twice(argc); }).join();
  pick<const char *, -3, 'x'>(argv[0]);
  pick<int (*)(const char *), 1, 'y'>(Local::run);
  pick<std::pair<const long long, const Hidden *>, 2, 'z'>({});
  shop::count<shop::Unit::box, true>();
  return shop::apply([argc](int n) { return n + argc; }, Local::run) + (cart < cart) + bool(cart);
}
