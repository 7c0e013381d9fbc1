// The sample crash: workers price a queue of orders, and one order names a
// coupon that does not exist.
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace shop {

struct Coupon {
  std::string code;
  int percent;
  [[gnu::always_inline]] int apply(int cents) const { return cents - cents * percent / 100; }
};

// An item costs its own price, plus that of the items packed inside it.
struct Item {
  std::string name;
  int cents;
  std::string coupon;
  std::vector<Item> contents;
};

class Catalog {
 public:
  const Coupon* find(const std::string& code) const {
    auto found = coupons_.find(code);
    return found == coupons_.end() ? nullptr : &found->second;
  }

  int discounted(const Item& item) const {
    const Coupon* coupon = find(item.coupon);
    return coupon->apply(item.cents);
  }

  int price(const Item& item) const {
    int total = item.coupon.empty() ? item.cents : discounted(item);
    for (const Item& inner : item.contents) total += price(inner);
    return total;
  }

 private:
  std::map<std::string, Coupon> coupons_{{"SPRING", {"SPRING", 10}}};
};

template <typename T>
class Queue {
 public:
  void push(T value) {
    std::lock_guard<std::mutex> lock(mutex_);
    waiting_.push_back(std::move(value));
    filled_.notify_one();
  }

  T pop() {
    std::unique_lock<std::mutex> lock(mutex_);
    while (waiting_.empty()) filled_.wait(lock);
    T value = std::move(waiting_.front());
    waiting_.pop_front();
    return value;
  }

 private:
  std::mutex mutex_;
  std::condition_variable filled_;
  std::deque<T> waiting_;
};

void serve(Queue<Item>& orders, const Catalog& catalog, long& revenue) {
  for (;;) {
    Item order = orders.pop();
    revenue += catalog.price(order);
  }
}

Catalog catalog;

}  // namespace shop

int main() {
  shop::Queue<shop::Item> orders;
  std::vector<long> revenue(5);
  std::vector<std::thread> workers;
  for (long& share : revenue)
    workers.emplace_back(shop::serve, std::ref(orders), std::cref(shop::catalog), std::ref(share));

  shop::Item order{"teapot", 2400, "WINTER", {}};
  for (int layer = 0; layer < 24; layer++) order = {"gift box", 150, "", {order}};

  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  orders.push(order);
  for (std::thread& worker : workers) worker.join();
}
