char *const volatile both;
char *restrict const fixed;
const char *volatile *inner;
_Atomic int counter;
_Atomic(char *) shared;

int main(void) { return 0; }
