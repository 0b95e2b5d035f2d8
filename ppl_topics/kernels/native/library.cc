// The one entry point that XLA calls. The kernels are compiled for each width of register, and
// the caller names the width to run.

#include <cmath>
#include <cstring>
#include <limits>
#include <mutex>
#include <numeric>
#include <string_view>
#include <utility>
#include <vector>

#include "call.h"

#define INLINE inline __attribute__((always_inline))
#define PRAGMA(text) _Pragma(#text)
#define UNROLLED PRAGMA(GCC unroll 16)
#define EXPORTED extern "C" __attribute__((visibility("default")))

#ifdef __clang__
#define BEGIN_TARGET(features) \
  PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define END_TARGET PRAGMA(clang attribute pop)
#else
#define BEGIN_TARGET(features) PRAGMA(GCC push_options) PRAGMA(GCC target(features))
#define END_TARGET PRAGMA(GCC pop_options)
#endif

namespace baseline {
#define BYTES 16
#include "precisions.h"
}  // namespace baseline

#ifdef __x86_64__
#include <immintrin.h>

BEGIN_TARGET("avx2,fma,popcnt")
namespace avx2 {
#define BYTES 32
#include "precisions.h"
}  // namespace avx2
END_TARGET

BEGIN_TARGET("avx2,fma,popcnt,avx512f,avx512dq,avx512vl")
namespace avx512 {
#define BYTES 64
#include "precisions.h"
}  // namespace avx512
END_TARGET
#endif

// The bytes of the widest registers that this machine has.
EXPORTED int ppl_topics_widest() {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return 16;
  const bool wide = __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return wide ? 64 : 32;
#else
  return 16;
#endif
}

static ffi::Error dispatch(ffi::RemainingArgs inputs, ffi::RemainingRets outputs, ffi::ThreadPool pool,
                           std::string_view kernel, Size bytes, bool twice) {
  Call call(inputs, outputs, pool);
  try {
    Call::require(bytes <= ppl_topics_widest(), "this machine has no such registers");
    auto run = twice ? baseline::twice::run : baseline::single::run;
#ifdef __x86_64__
    if (bytes == 32) run = twice ? avx2::twice::run : avx2::single::run;
    if (bytes == 64) run = twice ? avx512::twice::run : avx512::single::run;
#endif
    run(kernel, call);
  } catch (const std::exception& error) {
    return ffi::Error::InvalidArgument(std::string(kernel) + ": " + error.what());
  }
  return ffi::Error::Success();
}

EXPORTED XLA_FFI_Error* ppl_topics_kernel(XLA_FFI_CallFrame* frame) {
  static auto* handler = ffi::Ffi::Bind()
                             .RemainingArgs()
                             .RemainingRets()
                             .Ctx<ffi::ThreadPool>()
                             .Attr<std::string_view>("kernel")
                             .Attr<Size>("bytes")
                             .Attr<bool>("twice")
                             .To(dispatch)
                             .release();
  return handler->Call(frame);
}
