#pragma once

#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "loader/batch/links.h"

namespace binlogsync::batch {

// A lookup: a table's rows by key if the link is null, and otherwise by what they refer to.
using Question = std::pair<const LinkedTable*, const Link*>;

// What has been read of the target, as it was before the changes.
struct Facts {
  struct Row {
    std::string cells;
    std::int64_t copies = 0;
  };

  std::map<Question, std::unordered_set<std::string>> asked;
  std::map<const LinkedTable*, std::unordered_map<std::string, Row>> rows;  // By key.
};

// Runs changes and their foreign key actions in memory, as InnoDB ran them, over the rows that are known. It notes what
// it would have had to know besides; only a run that lacked nothing has the right effects.
class Simulation {
 public:
  struct Effect {
    const LinkedTable* table = nullptr;
    std::string key;
    std::string row;
  };

  // Borrows the facts, and the cells of every change.
  explicit Simulation(const Facts& facts);

  // One change of the binlog.
  void Run(const LinkedTable& table, Cells before, Cells after, bool cascades);

  [[nodiscard]] const std::map<Question, std::set<std::string>>& unknown() const { return unknown_; }
  [[nodiscard]] const std::vector<Effect>& effects() const { return effects_; }
  // The tables where two different actions of one change met in a row, so that their order matters.
  [[nodiscard]] const std::set<const LinkedTable*>& unsure() const { return unsure_; }

 private:
  struct Known {
    Cells cells;
    std::int64_t copies = 0;
  };

  using Deed = std::pair<ForeignKeyAction, bool>;  // And whether it deletes.

  void Change(const LinkedTable& table, Cells before, Cells after, bool cascades);
  void Put(const LinkedTable& table, const Cells& row, std::int64_t copies);
  void Remove(const LinkedTable& table, const std::string& key);
  void Cascade(const Link& link, const Cells& before, const Cells& after);
  void Need(const Question& question, const std::string& value);

  const Facts& facts_;
  std::map<const LinkedTable*, std::unordered_map<std::string, Known>> rows_;
  std::map<const Link*, std::unordered_map<std::string, std::set<std::string>>> children_;  // From match to keys.
  std::map<Question, std::set<std::string>> unknown_;
  std::vector<Effect> effects_;
  // Within one change: what was done to rows that another link would have found under this match.
  std::map<std::pair<const Link*, std::string>, std::set<Deed>> forestalled_;
  std::set<const LinkedTable*> unsure_;
};

}  // namespace binlogsync::batch
