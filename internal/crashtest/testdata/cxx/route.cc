// The post office's library: a shared one where the build allows it.
#include "route.h"

namespace post {

void Route::add(std::unique_ptr<Stage> stage) { stages_.push_back(std::move(stage)); }

int Route::send(const Parcel *parcel) const {
  int fee = 0;
  for (const auto &stage : stages_)
    fee += stage->handle(parcel);
  return fee;
}

int retry(int times, const std::function<int(int)> &attempt) {
  for (int i = 0; i < times; i++)
    if (int fee = attempt(i); fee > 0)
      return fee;
  return 0;
}

}  // namespace post
