// What every part of the C++ wrapper shares: errors, ownership, monitors and results.

#pragma once

#include "abi.hpp"

#include <cstddef>
#include <cstdlib>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace lugha {

using Token = lugha_token;
using Strings = std::vector<std::string>;
template <class T> using Owner = std::unique_ptr<T, Free>;

// A failure, with a message for people.
class Error : public std::runtime_error {
  public:
    Error(lugha_status status, const std::string &message) : std::runtime_error(message), status_(status) {}
    lugha_status status() const noexcept { return status_; }

  private:
    lugha_status status_;
};

namespace detail {

// What host models have thrown, by the code that their callback gave for it. An exception cannot cross the library.
class Thrown {
  public:
    static int keep(std::exception_ptr exception) {
        const std::lock_guard<std::mutex> lock(mutex_);
        all_[++last_] = std::move(exception);
        return last_;
    }
    // Throws the one whose code ends `message`, if there is one.
    static void rethrow(const std::string &message) {
        const std::lock_guard<std::mutex> lock(mutex_);
        if (auto kept = all_.extract(std::atoi(message.c_str() + (message.rfind(' ') + 1)))) {
            std::rethrow_exception(kept.mapped());
        }
    }

  private:
    static inline std::mutex mutex_;
    static inline std::map<int, std::exception_ptr> all_;
    // Above the codes that callbacks in C are likely to give.
    static inline int last_ = 1 << 24;
};

} // namespace detail

// Calls a function whose last argument is its error, and throws that.
template <class Function, class... Arguments> void call(Function function, Arguments... arguments) {
    lugha_error *error = nullptr;
    if (lugha_status status = function(arguments..., &error); status != LUGHA_OK) {
        const std::string message = lugha_error_message(Owner<lugha_error>(error).get());
        if (status == LUGHA_CALLBACK_FAILED) {
            detail::Thrown::rethrow(message);
        }
        throw Error(status, message);
    }
}

// As `call`, for a function that makes a handle.
template <class T, class Function, class... Arguments> Owner<T> make(Function function, Arguments... arguments) {
    T *made = nullptr;
    call(function, arguments..., &made);
    return Owner<T>(made);
}

// An object with one owner. It can be moved.
template <class T> class Handle {
  public:
    explicit Handle(Owner<T> owner) noexcept : owner_(std::move(owner)) {}
    T *get() const noexcept { return owner_.get(); }

  private:
    Owner<T> owner_;
};

// Items that another object owns.
template <class T> struct Span {
    const T *data;
    std::size_t count;
    const T *begin() const noexcept { return data; }
    const T *end() const noexcept { return data + count; }
    std::size_t size() const noexcept { return count; }
    const T &operator[](std::size_t index) const noexcept { return data[index]; }
};

namespace detail {

inline const char *text(const std::string &text) {
    if (text.find('\0') != std::string::npos) {
        throw Error(LUGHA_INVALID_ARGUMENT, "a string holds a NUL");
    }
    return text.c_str();
}

inline std::vector<const char *> texts(const Strings &strings) {
    std::vector<const char *> pointers;
    for (const std::string &string : strings) {
        pointers.push_back(text(string));
    }
    return pointers;
}

inline void check_sizes(std::size_t a, std::size_t b) {
    if (a != b) {
        throw Error(LUGHA_INVALID_ARGUMENT,
                    "lists that go together have " + std::to_string(a) + " and " + std::to_string(b) + " items");
    }
}

// The buffer that `function` fills, at the size that it asks for.
template <class Buffer, class Function, class... Arguments> Buffer sized(Function function, Arguments... arguments) {
    std::size_t size = 0;
    function(arguments..., nullptr, 0, &size, nullptr);
    Buffer buffer(size, {});
    call(function, arguments..., buffer.data(), size, &size);
    return buffer;
}

} // namespace detail

// Hears from long calls, and may stop them. Its functions run on any of a call's threads, and must not throw.
class Monitor {
  public:
    std::function<void(lugha_log_level level, std::string_view message)> log;
    std::function<void(std::string_view stage, std::uint64_t done, std::uint64_t total)> progress;

    Monitor() : cancellation_(lugha_cancellation_new()) {
        lugha_monitor_init(&monitor_, sizeof monitor_);
        monitor_.cancellation = cancellation_.get();
        monitor_.user_data = this;
        monitor_.log = [](void *self, lugha_log_level level, const char *message) noexcept {
            if (auto &function = static_cast<Monitor *>(self)->log) {
                function(level, message);
            }
        };
        monitor_.progress = [](void *self, const char *stage, std::uint64_t done, std::uint64_t total) noexcept {
            if (auto &function = static_cast<Monitor *>(self)->progress) {
                function(stage, done, total);
            }
        };
    }
    Monitor(const Monitor &) = delete;
    Monitor &operator=(const Monitor &) = delete;

    // From any thread: the calls that were given it, now or later, throw LUGHA_CANCELLED.
    void cancel() const noexcept { lugha_cancellation_raise(cancellation_.get()); }
    operator const lugha_monitor *() const noexcept { return &monitor_; }

  private:
    Owner<lugha_cancellation> cancellation_;
    lugha_monitor monitor_;
};

// The last argument of a long call: a Monitor, or nothing.
using Watch = const lugha_monitor *;

// For each input of a call, its hypotheses, best first. What they point to lives as long as the result.
class Result : public Handle<lugha_result> {
  public:
    using Handle::Handle;

    std::size_t size() const noexcept { return lugha_result_count(get()); }
    std::string text(std::size_t input = 0) const { return lugha_result_text(get(), checked(input)); }
    // The name of a rescored utterance.
    std::string id(std::size_t input) const {
        const char *id = lugha_result_id(get(), checked(input));
        return id ? id : "";
    }
    std::vector<lugha_hypothesis> hypotheses(std::size_t input = 0) const & {
        std::vector<lugha_hypothesis> all;
        while (const lugha_hypothesis *next = lugha_result_hypothesis(get(), checked(input), all.size())) {
            all.push_back(*next);
        }
        return all;
    }
    void hypotheses(std::size_t input = 0) const && = delete;

  private:
    std::size_t checked(std::size_t input) const {
        if (input >= size()) {
            throw std::out_of_range("the result has no input " + std::to_string(input));
        }
        return input;
    }
};

inline Span<lugha_word> words(const lugha_hypothesis &hypothesis) { return {hypothesis.words, hypothesis.word_count}; }

} // namespace lugha
