// In C, since clang 14 leaves out all checksums for much C++.
int main(void) {
  return *(volatile int*)0;  // only in the source
}
