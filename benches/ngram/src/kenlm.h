// KenLM's probing model and its smallest trie. Its loops are in C++, so that its look-ups pay for no call across
// languages.
#pragma once

#include <cstdint>
#include <memory>

#include "rust/cxx.h"

class Kenlm {
  public:
    virtual ~Kenlm() = default;
    virtual uint32_t token(rust::Str word) const = 0;
    virtual void chain(rust::Slice<const uint32_t> tokens, rust::Slice<float> scores) const = 0;
    virtual void interleaved(rust::Slice<const uint32_t> tokens, size_t streams, rust::Slice<float> scores) const = 0;
};

std::unique_ptr<Kenlm> open_kenlm(rust::Str path, bool copy);
