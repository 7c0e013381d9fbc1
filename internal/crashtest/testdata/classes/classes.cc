// Every kind of C++ type, live at a crash.
#include "remote.h"

#define KEPT __attribute__((noinline))
#define USE(x) ({ __asm__ volatile("" : : "r"(&(x)) : "memory"); })

namespace zoo {
enum class Diet : unsigned char { Plants, Meat = 200 };
enum Mood { Calm = 1, Hungry = 2 };
struct Empty {};
struct Animal {
  virtual int legs() const { return 4; }
  int age() { return years; }
  int years = 3;
  static int count;
  static const int limit = 12;
};
int Animal::count = 2;
struct Swimmer : virtual Animal { int depth = 10; };
struct Flyer : virtual Animal { int height = 20; };
struct Duck : Swimmer, Flyer {
  int legs() const override { return 2; }
  Diet diet = Diet::Plants;
};
struct Plain { int x, y; };
struct Derived : Plain, Empty {};
struct Single { static Single only; int id; };
Single Single::only{1};
template <typename T, int N> struct Pen {
  T places[N];
  static int made;
  KEPT int visit(const T &guest, T &&moved, Plain byValue, const Plain &byReference);
};
template <typename T, int N> int Pen<T, N>::made = 6;
Duck donald;
Flyer *flying = &donald;
}  // namespace zoo

int *volatile nowhere;
Remote *remote;

static inline int fall(const int &synthetic, bool hard) { return *nowhere = synthetic + hard; }

template <typename T, int N> int zoo::Pen<T, N>::visit(const T &guest, T &&moved, Plain byValue, const Plain &byReference) {
  int height = guest + moved;
  auto closure = [&, byValue](int more) { return fall(height + more, true) + byValue.x; };
  return closure(byReference.y) + made++;
}

KEPT int tour(Remote &declared, zoo::Diet diet) {
  using namespace zoo;
  Duck duck;
  Animal animal, &base = duck, *pointer = &duck;
  Remote elsewhere;
  Empty empty;
  Derived derived{{1, 2}, {}};
  Single single{2};
  Pen<short, 3> pen{{1, 2, 3}};
  Diet unnamed = Diet(7);
  Mood both = Mood(Calm | Hungry);
  int Plain::*member = &Plain::y, Plain::*noMember = nullptr;
  int (Animal::*method)() = &Animal::age;
  int (Animal::*virtualMethod)() const = &Animal::legs;
  int (*function)(Remote &, Diet) = tour;
  decltype(nullptr) null = nullptr;
  short(&places)[3] = pen.places;
  wchar_t wide = L'w';
  char16_t narrow = u'n';
  USE(duck), USE(animal), USE(base), USE(pointer), USE(elsewhere), USE(empty), USE(derived), USE(single), USE(unnamed), USE(both);
  USE(member), USE(noMember), USE(method), USE(virtualMethod), USE(function), USE(null), USE(places), USE(wide), USE(narrow);
  USE(Animal::count), USE(Single::only);
  return pen.visit(4, 5, {6, 7}, derived) + declared.secret + int(diet);
}

int main() {
  remote = makeRemote();
  return tour(*remote, zoo::Diet::Meat) + 1;
}
