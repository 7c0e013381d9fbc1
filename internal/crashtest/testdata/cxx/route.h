#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace post {

struct Parcel {
  std::string address;
  int grams;
  bool operator<(const Parcel &other) const { return grams < other.grams; }
};

class Stage {
 public:
  virtual ~Stage() = default;
  virtual int handle(const Parcel *parcel) const = 0;
};

class Route {
 public:
  void add(std::unique_ptr<Stage> stage);
  int send(const Parcel *parcel) const;

 private:
  std::vector<std::unique_ptr<Stage>> stages_;
};

int retry(int times, const std::function<int(int)> &attempt);

template <typename T, int Step>
struct Tariff {
  T round(const Parcel &parcel) const { return (parcel.grams + Step - 1) / Step; }
  T operator()(const Parcel &parcel) const { return round(parcel) * 3; }
};

}  // namespace post
