// A post office that dies in the way that its argument names.
#include <algorithm>
#include <cassert>
#include <condition_variable>
#include <mutex>
#include <stdexcept>
#include <thread>

#include "route.h"

namespace {

const post::Parcel *volatile lost;
volatile int takings;

template <typename Price>
class Scale : public post::Stage {
 public:
  int handle(const post::Parcel *parcel) const override { return price_(*parcel) + 1; }

 private:
  Price price_;
};

struct Customs : post::Stage {
  int handle(const post::Parcel *parcel) const override {
    if (parcel->address.empty())
      throw std::invalid_argument("a parcel has no address");
    return 2;
  }
};

}  // namespace

namespace post {

__attribute__((noinline)) int deliver(const Parcel *parcel) {
  Route route;
  route.add(std::make_unique<Scale<Tariff<long, 50>>>());
  route.add(std::make_unique<Customs>());
  return retry(3, [&](int attempt) { return route.send(parcel) + attempt; });
}

class Receipt {
 public:
  explicit Receipt(int fee) : fee_(fee) {}
  __attribute__((noinline)) ~Receipt() { assert(fee_ > 0); }

 private:
  int fee_;
};

template <typename Range>
__attribute__((noinline)) int lightest(Range &parcels) {
  std::sort(parcels.begin(), parcels.end(), [](const auto *a, const auto *b) { return *a < *b; });
  return parcels.front()->grams;
}

class Depot {
 public:
  void await_van() {
    std::unique_lock<std::mutex> lock(mutex_);
    arrived_.wait(lock, [] { return lost != nullptr; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable arrived_;
};

void work_shift() {
  Depot depot;
  std::vector<std::thread> staff;
  for (int i = 0; i < 2; i++)
    staff.emplace_back(&Depot::await_van, &depot);
  staff.emplace_back([] {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    takings = deliver(lost);
  });
  for (auto &worker : staff)
    worker.join();
}

}  // namespace post

int main(int argc, char **argv) {
  const std::string scenario = argc == 2 ? argv[1] : "";
  const post::Parcel blank{"", 120};
  if (scenario == "segfault") {
    takings = post::deliver(lost);
  } else if (scenario == "throw") {
    takings = post::deliver(&blank);
  } else if (scenario == "assert") {
    post::Receipt receipt(takings);
  } else if (scenario == "sort") {
    std::vector<const post::Parcel *> parcels(40, &blank);
    parcels[30] = lost;
    takings = post::lightest(parcels);
  } else if (scenario == "threads") {
    post::work_shift();
  }
  return 2;
}
