#include <stdio.h>
#include "calls.h"

int other(int n) { return scale(n * n) + 2; }
