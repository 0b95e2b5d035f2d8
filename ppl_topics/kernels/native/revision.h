// The twin of CVB0's rule, applied to every entry: a pass by document, and then one by word.

inline void cvb0(Call& call) {
  const auto docs = call.input<Real>();
  const Size topics = docs.cols, stride = padded(topics);
  const auto words = call.input<Real>(ANY, topics), old = call.input<Real>(ANY, topics);
  const auto word_of = call.input<Index>(old.rows, 1);
  const auto count = call.input<Real>(old.rows, 1);
  const auto first_of_doc = call.offsets(docs.rows, old.rows);
  const auto by_word = call.input<Index>(old.rows, 1), first_of_word = call.offsets(words.rows, old.rows);
  const auto totals = call.input<Real>(topics, 1), inverses = call.input<Real>(topics, 1);
  const Vector floor = every(call.input<Real>(1, 1)[0]);
  const auto revised = call.output<Real>(old.rows, topics);  // may be the same memory as `old`
  const auto doc_sums = call.output<Real>(docs.rows, topics);
  const auto word_sums = call.output<Real>(words.rows, topics), score = call.output<Real>(1);

  const Size entries = first_of_doc[docs.rows];
  std::fill(revised.row(entries), revised.end(), 0);
  const Chunks by_doc(docs.rows, entries * stride);
  std::vector<double> parts(by_doc.count);
  call.in_parallel(by_doc.count, [&](Size chunk) {
    std::vector<Real> fresh(stride), sums(stride);
    const Real* own_end = old.row(first_of_doc[by_doc.first(chunk + 1)]);
    double log_scores = 0;
    for (Size doc = by_doc.first(chunk); doc < by_doc.first(chunk + 1); ++doc) {
      std::fill(sums.begin(), sums.end(), 0);
      for (Size entry = first_of_doc[doc]; entry < first_of_doc[doc + 1]; ++entry) {
        Call::require_index(word_of[entry], words.rows);
        Vector total = {}, likelihood = {};
        for (Size k = 0; k < topics; k += WIDTH) {
          const Vector eta = load(old.row(entry) + k, own_end);
          const Vector a = load(docs.row(doc) + k, docs.end());
          const Vector b = load(words.row(word_of[entry]) + k, words.end());
          const Vector all = larger(load(totals.data + k, totals.end()) - eta, floor);
          const Vector weight = larger(a - eta, floor) * (larger(b - eta, floor) / all);
          store(&fresh[k], first_lanes(weight, topics - k, 0));
          total += load(&fresh[k]);
          likelihood += first_lanes(a * b * load(inverses.data + k, inverses.end()), topics - k, 0);
        }
        const Real scale = 1 / sum(total);
        for (Size k = 0; k < topics; k += WIDTH) {
          store(&fresh[k], load(&fresh[k]) * scale);
          store(&sums[k], load(&sums[k]) + count[entry] * load(&fresh[k]));
        }
        std::copy_n(fresh.begin(), topics, revised.row(entry));
        log_scores += count[entry] * std::log(sum(likelihood));
      }
      std::copy_n(sums.begin(), topics, doc_sums.row(doc));
    }
    parts[chunk] = log_scores;
  });
  score[0] = Real(std::accumulate(parts.begin(), parts.end(), 0.0));

  const Chunks chunks(words.rows, entries * stride);
  call.in_parallel(chunks.count, [&](Size chunk) {
    std::vector<Real> sums(stride);
    for (Size word = chunks.first(chunk); word < chunks.first(chunk + 1); ++word) {
      std::fill(sums.begin(), sums.end(), 0);
      for (Size at = first_of_word[word]; at < first_of_word[word + 1]; ++at) {
        const Size entry = by_word[at], upcoming = by_word[std::min(at + 6, old.rows - 1)];
        Call::require_index(entry, old.rows);
        Call::require_index(upcoming, old.rows);
        prefetch(revised.row(upcoming), topics * sizeof(Real));
        for (Size k = 0; k < topics; k += WIDTH) {
          store(&sums[k], load(&sums[k]) + count[entry] * load(revised.row(entry) + k, revised.end()));
        }
      }
      std::copy_n(sums.begin(), topics, word_sums.row(word));
    }
  });
}
