#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "common/model/error.h"

// Signs of life from the work loops of this process, for the watchdog and the monitors.
namespace binlogsync::vitals {

enum class Stage { kMiner, kLoader };

std::string_view ToString(Stage stage);

// Makes this thread the stage's work loop. On any other thread the functions below that report do nothing.
class WorkLoop {
 public:
  explicit WorkLoop(Stage stage);
  WorkLoop(const WorkLoop&) = delete;
  WorkLoop& operator=(const WorkLoop&) = delete;
  ~WorkLoop();
};

// Marks a wait that may rightly be long, such as for a server's answer. Its start and its end are beats.
class Waiting {
 public:
  // A literal that completes "waiting for".
  explicit Waiting(const char* what);
  Waiting(const Waiting&) = delete;
  Waiting& operator=(const Waiting&) = delete;
  ~Waiting();

 private:
  const char* outer_ = nullptr;
};

void Beat();

// What the loop does as far as only it can know.
enum class Mode {
  kActive,
  kStandby,  // Another process has the stage.
  kPaused,   // Staging is full.
};

// The error stands until the next call of Working.
void Failed(const Error& error);
void Working(Mode mode = Mode::kActive);

struct Reading {
  bool has_loop = false;
  Mode mode = Mode::kActive;
  std::chrono::duration<double> silence{0};  // Since the last beat.
  const char* waiting_for = nullptr;
  std::optional<Error> error;

  // Whether the loop has neither beaten within `patience` nor said what it waits for.
  [[nodiscard]] bool IsHung(std::chrono::duration<double> patience) const {
    return has_loop && waiting_for == nullptr && silence > patience;
  }
};

// From any thread.
Reading Read(Stage stage);

}  // namespace binlogsync::vitals
