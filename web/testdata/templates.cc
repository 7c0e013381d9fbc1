// Crashes below many frames of the standard library's templates.
#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

using Prices = std::map<std::string, std::vector<std::shared_ptr<int>>>;
using Entry = std::pair<std::string, Prices>;

template <class Table> int cheapest(const Table &table) { return *table.begin()->second.front(); }

template <class Next> void through(std::variant<int, Entry> entry, Next next) {
  std::function<void(const Entry &)> call = std::bind(next, std::placeholders::_1);
  std::visit([&](auto &held) {
    if constexpr (std::is_same_v<decltype(held), Entry &>) call(held);
  }, entry);
}

int main() {
  std::vector<Entry> shops(2, {"corner", {{"tea", {nullptr}}}});
  std::sort(shops.begin(), shops.end(), [](const Entry &a, const Entry &) {
    through(a, [](const Entry &b) {
      through(b, [](const Entry &c) {
        through(c, [](const Entry &d) { cheapest(d.second); });
      });
    });
    return false;
  });
}
