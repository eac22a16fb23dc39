// KenLM's probing model. Its loops are in C++, so that its look-ups pay for no call across languages.
#pragma once

#include <cstdint>
#include <memory>

#include "lm/model.hh"
#include "rust/cxx.h"

class Kenlm {
  public:
    Kenlm(const char *path, const lm::ngram::Config &config) : model_(path, config) {}
    uint32_t token(rust::Str word) const;
    void chain(rust::Slice<const uint32_t> tokens, rust::Slice<float> scores) const;
    void interleaved(rust::Slice<const uint32_t> tokens, size_t streams, rust::Slice<float> scores) const;

  private:
    lm::ngram::ProbingModel model_;
};

std::unique_ptr<Kenlm> open_kenlm(rust::Str path, bool copy);
