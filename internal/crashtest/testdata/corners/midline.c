// Faults at a row of the line table that begins no statement.
volatile int *volatile nowhere;
int sum;

__attribute__((noinline)) void store(int count) {
  sum = count * 3; nowhere[3] = count; sum++;
}

int main(int argc, char **argv) {
  store(argc);
  return 1;
}
