// Holds one of each library type, sound or damaged, and crashes.
#include <atomic>
#include <bitset>
#include <cstring>
#include <deque>
#include <forward_list>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <queue>
#include <set>
#include <stack>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <variant>
#include <vector>

struct Point { int x, y; };
struct alignas(16) Wide { int n; };
struct Closer { int fd; void operator()(int *) const {} };

// keep makes the optimiser leave its arguments in memory.
inline void escape(const void *p) { asm volatile("" : : "r"(p) : "memory"); }
template <class... T> void keep(T &...values) { (escape(&values), ...); }
int *volatile nowhere;

__attribute__((noinline)) void crash(const std::string &name, std::vector<int> &numbers, std::map<int, std::string> *table,
                                     std::shared_ptr<Point> &owner, std::optional<int> &maybe, std::list<int> &none) {
  *nowhere = 1;
  keep(name, numbers, *table, owner, maybe, none);
}

__attribute__((noinline)) void sound() {
  std::string empty, brief = "tea", longer = "a string too long to be kept inline", zeros("a\0b", 3), run(300, 'x');
  std::wstring wide = L"wide and long";
  std::u16string utf16 = u"hi";
  std::u32string utf32 = U"ho";
  std::string_view view = std::string_view(longer).substr(2, 6), noView;
  std::vector<int> numbers{1, 2, 3}, noNumbers, same(12, 7), many(450);
  for (int i = 0; i < 450; i++) many[i] = i;
  std::vector<char> letters{'a', 'b'};
  std::vector<std::vector<std::string>> nested{{"a"}, {}};
  std::vector<bool> flags{true, false, true};
  std::deque<int> line{2, 3}, noLine, longLine(many.begin(), many.end());
  line.push_front(1);
  std::list<int> chain{4, 5}, noChain, longChain(many.begin(), many.end());
  std::list<Wide> aligned{{6}};
  std::forward_list<int> forward{7, 8}, noForward;
  std::map<int, std::string> table{{2, "two"}, {1, "one"}, {3, "three"}}, noTable;
  std::multimap<std::string, Point> places{{"a", {1, 2}}, {"a", {3, 4}}};
  std::set<char> marks{'x'};
  std::set<int> longSet(many.begin(), many.end());
  std::multiset<long long> bag{5, 5};
  std::unordered_map<std::string, int> hashed{{"k", 1}}, noHashed;
  std::unordered_multimap<int, int> hashedTwice{{1, 2}, {1, 2}};
  std::unordered_set<int> hashedSet{9};
  std::unordered_multiset<int> hashedBag{9, 9};
  std::unique_ptr<Point> unique(new Point{1, 2}), noUnique;
  std::unique_ptr<int[]> uniqueArray(new int[2]);
  std::unique_ptr<int, Closer> closing(nullptr, Closer{3});
  std::shared_ptr<Point> shared = std::make_shared<Point>(), sharedAgain = shared, noShared;
  std::weak_ptr<Point> weak = shared, expired = std::make_shared<Point>();
  std::optional<int> some = 5, none;
  std::optional<std::string> someText = "yes";
  std::optional<std::vector<int>> someNumbers = numbers;
  std::variant<int, std::string, Point> first = 1, second = "two", third = Point{3, 4};
  std::variant<int, std::vector<int>> variantNumbers = numbers;
  std::tuple<int, std::string, double> triple{1, "b", 2.5};
  std::tuple<std::less<int>, int> withEmpty{std::less<int>(), 1};
  std::tuple<> noTuple;
  std::stack<int> stack(line);
  std::queue<int> queue(line);
  std::priority_queue<int> heap;
  heap.push(1);
  std::bitset<70> bits, noBits;
  bits[1] = bits[69] = true;
  std::bitset<8> fewBits(4);
  std::atomic<int> counter{3};
  std::pair<int, std::string> pair{1, "a"};
  auto inVector = numbers.begin();
  auto inString = brief.begin();
  auto inFlags = flags.begin();
  auto inDeque = line.begin();
  auto inList = chain.begin();
  auto inForward = forward.begin();
  auto inMap = table.begin();
  std::vector<int>::iterator inNoVector{};
  std::list<int>::iterator inNoList{};
  keep(empty, brief, longer, zeros, run, wide, utf16, utf32, view, noView, numbers, noNumbers, same, many, letters, nested, flags,
       line, noLine, longLine, chain, noChain, longChain, aligned, forward, noForward, noTable, places, marks, longSet, bag, hashed,
       noHashed, hashedTwice, hashedSet, hashedBag, unique, noUnique, uniqueArray, closing, sharedAgain, noShared, weak, expired,
       none, someText, someNumbers, first, second, third, variantNumbers, triple, withEmpty, noTuple, stack, queue, heap, bits,
       noBits, fewBits, counter, pair, inVector, inString, inFlags, inDeque, inList, inForward, inMap, inNoVector, inNoList);
  crash(brief, numbers, &table, shared, some, noChain);
  keep(brief);
}

// words gives the object, or the node that one of its words points to, as words.
template <class T> size_t *words(T &object) { return reinterpret_cast<size_t *>(&object); }
template <class T> size_t *node(T &object, int word) { return reinterpret_cast<size_t *>(words(object)[word]); }
template <class... T> void scribble(T &...values) { (memset(static_cast<void *>(&values), 0xa5, sizeof values), ...); }

__attribute__((noinline)) void damaged() {
  std::string junkString;
  std::vector<int> junkVector, backwards{1, 2}, wild{1, 2};
  std::vector<bool> junkFlags;
  std::deque<int> junkDeque;
  std::list<int> junkList, shortList{1, 2};
  std::forward_list<int> junkForward, loop{1, 2};
  std::map<int, int> junkMap;
  std::set<int> treeLoop{1};
  std::unordered_map<int, int> junkHashed;
  std::shared_ptr<int> junkShared;
  std::optional<int> junkOptional;
  std::variant<int, char> junkVariant;
  scribble(junkString, junkVector, junkFlags, junkDeque, junkList, junkForward, junkMap, junkHashed, junkShared, junkOptional, junkVariant);
  std::swap(words(backwards)[0], words(backwards)[1]);
  words(wild)[0] = 16, words(wild)[1] = words(wild)[2] = 24;
  words(shortList)[2] = 3;
  *node(*node(loop, 0), 0) = words(loop)[0];
  // Both libraries keep a node's links in the four words before its value.
  size_t *root = const_cast<size_t *>(words(const_cast<int &>(*treeLoop.begin()))) - 4;
  for (int i = 0; i < 4; i++) root[i] = reinterpret_cast<size_t>(root);
  *nowhere = 1;
}

int main(int, char **argv) { strcmp(argv[1], "sound") == 0 ? sound() : damaged(); }
