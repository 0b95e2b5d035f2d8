// Every kernel, for one BYTES and one Real.

#include "vectors.h"
// Keep the headers in this order, since each uses those above it.
#include "special.h"
#include "sweep.h"
#include "dirichlet.h"
#include "gains.h"
#include "priors.h"
#include "revision.h"
#include "samplers.h"
#include "counting.h"
#include "rounds.h"
#include "sparse_rounds.h"
#include "fold_in.h"
#include "covariances.h"

inline void run(std::string_view kernel, Call& call) {
  if (kernel == "sweep") return sweep(call, false, true);
  if (kernel == "sweep_docs") return sweep(call, false, false);
  if (kernel == "sweep_from_logs") return sweep(call, true, true);
  if (kernel == "sweep_from_logs_docs") return sweep(call, true, false);
  if (kernel == "expected_log") return expected_log<false>(call);
  if (kernel == "expected_log_by_columns") return expected_log<true>(call);
  if (kernel == "divergence") return divergence<false>(call);
  if (kernel == "divergence_by_columns") return divergence<true>(call);
  if (kernel == "log_gamma_gains") return count_gains<false, DenseCells>(call);
  if (kernel == "log_gamma_sparse_gains") return count_gains<false, SparseCells>(call);
  if (kernel == "digamma_gains") return count_gains<true, DenseCells>(call);
  if (kernel == "digamma_sparse_gains") return count_gains<true, SparseCells>(call);
  if (kernel == "newton") return newton(call);
  if (kernel == "fold_in") return fold_in(call, false);
  if (kernel == "variational_fold_in") return fold_in(call, true);
  if (kernel == "sampled_fold_in") return sampled_fold_in(call);
  if (kernel == "covariances") return covariances(call);
  if (kernel == "cvb0") return cvb0(call);
  if (kernel == "assign_topics") return assign_topics(call);
  if (kernel == "resample_in_turn") return resample_in_turn(call);
  if (kernel == "resample_in_rounds") return resample_in_rounds(call);
  if (kernel == "resample_sparse_rounds") return resample_sparse_rounds(call);
  if (kernel == "count_topics") return count_topics<false>(call);
  if (kernel == "count_topics_sparsely") return count_topics<true>(call);
  Call::require(false, "there is no such kernel: the library is older than its Python code");
}
