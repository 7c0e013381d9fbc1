#include "remote.h"

Remote::~Remote() {}

namespace far {
struct Hidden : Remote {
  int extra = 78;
};
}  // namespace far

Remote *makeRemote() { return new far::Hidden; }
