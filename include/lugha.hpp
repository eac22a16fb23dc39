// Lugha for C++17: the C API of lugha.h, with objects that free themselves and failures that throw.
//
//     lugha::Decoder decoder(lugha::Alphabet("tokens.txt"), {lugha::Model("novels.lugha")});
//     std::cout << decoder.decode({values, frames, columns}).text();
//
// lugha.h describes each call and option, and its rules hold: scores are natural logarithms, const calls may run at
// once, and objects may die in any order. For a call that has no method, pass get() to lugha::call or lugha::make.

#pragma once

#include "lugha/decoder.hpp"
#include "lugha/host.hpp"
#include "lugha/model.hpp"
#include "lugha/searches.hpp"
