/* Every kind of C type and location, live at a crash. */
#include <complex.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <uchar.h>
#include <wchar.h>

#define KEPT __attribute__((noinline))
#define USE(x) ({ __asm__ volatile("" : : "r"(&(x)) : "memory"); })

enum colour { RED, GREEN = 5, BLUE = -2 };
enum access { READ = 1, WRITE = 2, RUN = 4 };
struct bits { unsigned low : 3; int negative : 5; bool on : 1; enum access how : 3; uint64_t wide : 40; };
struct tagged { int tag; union { int whole; float real; }; struct { char a, b; }; };
struct pair { int first, second; };
struct node { struct node *next; int id; char tail[]; };
typedef float quad __attribute__((vector_size(16)));

int through_library(int (*back)(int), int seed);
int *volatile nowhere;
volatile int one = 1;
int squares[500];
char essay[1000];
struct node last = {0, 2}, first = {&last, 1};
__thread int per_thread = 11;

static void on_fault(int number) { abort(); }

KEPT static double in_registers(double ratio, float scale, int count) {
  double product = ratio * scale;
  float half = scale / 2;
  long double precise = (long double)ratio * count;
  quad lanes = {scale, half, 3, count};
  struct pair split = {count + 1, count * 7};
  const int constant = -42;
  const double exact = 0.1;
#if defined __x86_64__
  __asm__ volatile("movl $0, 0" : "+x"(product), "+x"(half), "+x"(lanes), "+t"(precise), "+r"(split.first));
#elif defined __i386__
  __asm__ volatile("movl $0, 0" : "+t"(product), "+r"(split.first));
#else
  __asm__ volatile("str %3, [%4]" : "+w"(product), "+w"(half), "+r"(split.first) : "r"(0L), "r"(0L));
#endif
  return product + half + lanes[one] + precise + split.first + constant * exact;
}

static inline int inlined(const int *synthetic, struct pair *both) {
  int sum = *synthetic + both->first;
  for (int turn = 0; turn < one; turn++) {
    int sum = turn + 100;
    both->second += in_registers(1.5 * one, 2.25f * one, sum);
  }
  return sum + both->second;
}

KEPT int on_entry(int kept, int changed) {
  int target = kept + 1;
  struct pair both = {kept, 9};
  double saved = kept * 0.5 * one;
  changed *= one + 1;
  return inlined(&target, &both) * saved + changed;
}

KEPT int arrays(int rows, int columns) {
  int varying[rows], grid[rows][columns], cube[2][2][2] = {{{1, 2}, {3, 4}}, {{5, 6}, {7, 8}}};
  int zeros[64] = {0}, runs[40] = {1, 2, [30] = 3}, many[300];
  const int(*row)[columns] = grid;
  struct pair pairs[12] = {{1, 2}};
  char names[2][8] = {"ab", "cdefghi"};
  for (int i = 0; i < 300; i++) many[i] = i;
  for (int i = 0; i < rows * columns; i++) varying[i / columns] = grid[i / columns][i % columns] = i;
  USE(varying), USE(grid), USE(cube), USE(zeros), USE(runs), USE(many), USE(row), USE(pairs), USE(names);
  return on_entry(3, rows) + one;
}

KEPT int texts(const char *plain, char letter) {
  char escapes[] = "a\tb\n\"q\" \\ \033\177", padded[64] = "short", newline = '\n', quote = '\'';
  const char *accented = "naïve €", *broken = "\xff\xc3", *null = 0, *wild = (char *)16, *endless = essay;
  const char *rule = "x------------------------------y", *empty = "";
  unsigned char raw[4] = {0, 200, '1', 255}, high = 200;
  signed char negative = -3;
  wchar_t wide[] = L"wïde", wide_letter = L'w', *wide_pointer = wide;
  char16_t utf16[] = u"sixteen";
  char32_t utf32 = U'€';
  USE(escapes), USE(padded), USE(newline), USE(quote), USE(accented), USE(broken), USE(null), USE(wild), USE(endless);
  USE(rule), USE(empty), USE(raw), USE(high), USE(negative), USE(wide), USE(wide_letter), USE(wide_pointer), USE(utf16), USE(utf32);
  return arrays(one + 1, one + 2) + letter;
}

KEPT int scalars(int seed) {
  static int calls = 7;
  static __thread int mine = 5;
  enum colour named = BLUE, unnamed = 3;
  enum access flags = READ | RUN, odd = WRITE | 64, none = 0;
  struct bits packed = {5, -7, true, WRITE, 1ULL << 39};
  struct tagged mixed = {1, {.real = 1.5f}, {'a', 0}};
  int64_t least = INT64_MIN;
  uint64_t most = UINT64_MAX;
  float tenth = 0.1f, infinite = -INFINITY;
  double tiny = 5e-324, large = 1e100, undefined = NAN;
  long double third = 1.0L / 3;
  double complex turn = 1 - 2 * I;
  int (*function)(int, int) = arrays, *inside = &squares[3];
  struct node *list = &first, copy = first;
  void *opaque = &calls;
  char *unsaved = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  strcpy(unsaved, "secret");
  madvise(unsaved, 4096, MADV_DONTDUMP);
  mine += seed, per_thread += seed;
  USE(calls), USE(mine), USE(named), USE(unnamed), USE(flags), USE(odd), USE(none), USE(packed), USE(mixed), USE(least), USE(most);
  USE(tenth), USE(infinite), USE(tiny), USE(large), USE(undefined), USE(third), USE(turn), USE(function), USE(inside);
  USE(list), USE(copy), USE(opaque), USE(unsaved);
  return texts("plain", 'x') + one;
}

static void *worker(void *unused) { return (void *)(intptr_t)through_library(scalars, 20); }

int main(int argc, char **argv) {
  pthread_t thread;
  for (int i = 0; i < 500; i++) squares[i] = i * i;
  for (int i = 0; i < 999; i++) essay[i] = 'a' + i % 26;
  if (strcmp(argv[1], "altstack") == 0) {
    static char stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault, .sa_flags = SA_ONSTACK | SA_SIGINFO}, 0);
    return through_library(scalars, 20);
  }
  pthread_create(&thread, 0, worker, 0);
  return pthread_join(thread, 0);
}
