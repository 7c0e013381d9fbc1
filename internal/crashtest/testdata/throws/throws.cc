// Each scenario aborts with a C++ exception in some state.
#include <cstdlib>
#include <cstring>
#include <exception>
#include <stdexcept>

namespace bank {
struct Overdrawn : std::runtime_error {
  using runtime_error::runtime_error;
};
struct Frozen : virtual std::runtime_error {
  Frozen() : runtime_error("by order") {}
  int account = 7;
};
} // namespace bank

__attribute__((noinline)) static void withdraw() { throw bank::Overdrawn("short by 12"); }
__attribute__((noinline)) static void freeze() { throw bank::Frozen(); }

int main(int, char **argv) {
  auto on = [&](const char *name) { return std::strcmp(argv[1], name) == 0; };
  if (on("own")) withdraw();
  if (on("standard")) throw std::out_of_range("no such account");
  if (on("virtual")) freeze();
  if (on("int")) throw 3;
  std::exception_ptr kept;
  try {
    withdraw();
  } catch (...) {
    if (on("handling")) std::abort();
    if (on("rethrown")) kept = std::current_exception();
  }
  if (kept) std::rethrow_exception(kept);
  std::abort();
}
