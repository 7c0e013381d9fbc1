// A crash with one of each thing that a value's fold can show.

struct Visitor {
  virtual ~Visitor() {}
};

struct Member : Visitor {
  int number = 4711;
};

int attempts = 3;

int login(const char* password, Visitor* visitor) {
  int squares[450];
  for (int i = 0; i < 450; i++) squares[i] = i * i;
  char story[400] = {};
  for (int i = 0; i < 390; i++) story[i] = 'a' + i % 26;
  __builtin_strcpy(story + 390, "THE END");
  const char* told = story;
  return *(volatile int*)nullptr;  // only in the source
}

int main() {
  Member member;
  return login("SECRETargument", &member);
}
