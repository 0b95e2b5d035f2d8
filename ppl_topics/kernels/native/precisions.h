// Every kernel in both precisions, for one BYTES.

namespace single {
using Real = float;
#include "kernels.h"
}  // namespace single

namespace twice {
using Real = double;
#include "kernels.h"
}  // namespace twice

#undef BYTES
