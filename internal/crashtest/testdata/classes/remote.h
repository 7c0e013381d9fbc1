// Compilers describe a class with virtual functions only in the unit that defines the first of them.
struct Remote {
  virtual ~Remote();
  int secret = 77;
};

Remote *makeRemote();
