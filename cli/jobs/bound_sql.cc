#include "cli/jobs/bound_sql.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "cli/jobs/sql_words.h"
#include "common/config/setting.h"
#include "common/config/text_file.h"
#include "common/model/error.h"
#include "common/text/charset.h"

namespace binlogsync::jobs {
namespace {

constexpr std::string_view kTableWord = "@table";

bool IsOfName(unsigned char byte) { return std::isalnum(byte) != 0 || byte == '_' || byte > 127; }

// Where a bare parameter stands.
enum class Spot { kElsewhere, kCompared, kWholeList };

bool Compares(const SqlWord& word) { return word.IsAmong({"=", "<", ">", "like", "between", "in", "when"}); }

bool Calculates(const SqlWord& word) { return word.IsAmong({"+", "-", "*", "/", "%", "&", "|", "^", "div", "mod"}); }

// Whether the last of `words` leads to an operand of a comparison, or to an item of a list that is one.
bool LeadsToOperand(const std::vector<SqlWord>& words) {
  std::vector<bool> is_list{false};  // For each depth of brackets.
  bool leads = false;
  bool in_between = false;
  for (const SqlWord& word : words) {
    if (word.keyword == "(") is_list.push_back(leads);
    if (word.keyword == ")" && is_list.size() > 1) is_list.pop_back();
    if (word.keyword == "select") is_list.back() = false;
    leads = word.IsAmong({"(", ","}) ? is_list.back()
                                     : Compares(word) || (word.keyword == "and" && std::exchange(in_between, false));
    in_between = in_between || word.keyword == "between";
  }
  return leads;
}

Spot SpotBetween(std::string_view head, std::string_view tail) {
  const std::vector<SqlWord> before = SplitSql(head);
  const std::vector<SqlWord> after = SplitSql(tail);
  const SqlWord last = before.empty() ? SqlWord() : before.back();
  const SqlWord next = after.empty() ? SqlWord() : after.front();
  if (before.size() > 1 && before[before.size() - 2].keyword == "in" && last.keyword == "(" && next.keyword == ")") {
    return Spot::kWholeList;
  }
  // A numeric setting takes no string.
  if (Calculates(last) || Calculates(next) || (!before.empty() && before.front().IsAmong({"set", "alter", "create"})))
    return Spot::kElsewhere;
  if (LeadsToOperand(before)) return Spot::kCompared;
  // Of two parameters one stays a number, or 10 would be less than 9.
  const auto other = std::ranges::find_if_not(after, [](const SqlWord& word) {
    return word.IsAmong({"=", "<", ">", "!"});
  });
  const bool is_left_side = other != after.begin() && other != after.end() && other->keyword != "$";
  return is_left_side || next.keyword == "in" ? Spot::kCompared : Spot::kElsewhere;
}

class SqlBinder {
 public:
  SqlBinder(std::string_view sql, TargetKind server, const std::optional<Parameters>& parameters,
            const NamedTable* table)
      : rest_(sql), server_(server), parameters_(parameters), table_(table) {}

  std::string Bind() {
    while (!rest_.empty()) {
      if (parameters_ && rest_.starts_with("$${")) {
        rest_.remove_prefix(1);
        Pass(2);
      } else if (parameters_ && rest_.starts_with("${")) {
        PutParameter();
      } else if (IsAtTableWord()) {
        rest_.remove_prefix(kTableWord.size());
        quote_ == 0 ? static_cast<void>(bound_ += table_->sql_name) : PutEscaped(table_->plain_name);
      } else {
        quote_ == 0 ? PassCode() : PassQuoted();
      }
    }
    bound_.erase(bound_.find_last_not_of("; \t\r\n") + 1);
    return bound_;
  }

 private:
  void Pass(std::size_t count) {
    bound_ += rest_.substr(0, count);
    rest_.remove_prefix(std::min(count, rest_.size()));
  }

  [[nodiscard]] bool follows_name() const { return !bound_.empty() && IsOfName(bound_.back()); }

  [[nodiscard]] bool IsAtTableWord() const {
    if (table_ == nullptr || !rest_.starts_with(kTableWord) || follows_name() || bound_.ends_with('@')) return false;
    return rest_.size() == kTableWord.size() || !IsOfName(rest_[kTableWord.size()]);
  }

  void PassCode() {
    const bool is_mysql = server_ == TargetKind::kMysql;
    const bool has_dashes = rest_.starts_with("--") && (!is_mysql || rest_.find_first_of(" \t\r\n") == 2);
    if (has_dashes || (is_mysql && rest_.starts_with('#'))) return Pass(rest_.find('\n'));
    if (rest_.starts_with("/*") && !rest_.starts_with("/*!"))
      return Pass(std::min(rest_.find("*/", 2), rest_.size()) + 2);
    if (rest_.find_first_of("'\"`") == 0) {
      quote_ = rest_.front();
      const bool is_e_string = (bound_.ends_with('E') || bound_.ends_with('e')) &&
                               (bound_.size() == 1 || !IsOfName(bound_[bound_.size() - 2]));
      has_escapes_ = is_mysql ? quote_ != '`' : server_ == TargetKind::kPostgres && quote_ == '\'' && is_e_string;
    }
    has_dollar_quote_ = has_dollar_quote_ || (server_ == TargetKind::kPostgres && rest_.front() == '$');
    Pass(1);
  }

  void PassQuoted() {
    const bool is_doubled = rest_.size() > 1 && rest_[0] == quote_ && rest_[1] == quote_;
    if (is_doubled || (has_escapes_ && rest_.front() == '\\')) return Pass(2);
    if (rest_.front() == quote_) quote_ = 0;
    Pass(1);
  }

  void PutEscaped(std::string_view value) {
    for (const char character : value) {
      if (character == quote_ || (has_escapes_ && character == '\\')) bound_ += character;
      bound_ += character;
    }
  }

  std::string TakeValue() {
    const std::size_t end = rest_.find('}');
    name_ = rest_.substr(2, end - 2);
    if (end == std::string_view::npos || !HasForm(name_, "[a-z_][a-z0-9_]*")) {
      throw Error(ErrorCode::kConfig, "malformed ${...}",
                  "write ${name} for a parameter, or $${ for the two characters");
    }
    rest_.remove_prefix(end + 1);
    const char* value = parameters_->contains(name_) ? parameters_->at(name_).c_str() : std::getenv(name_.c_str());
    if (value == nullptr) Refuse("is not set", fmt::format("pass --set {}=VALUE", name_));
    return value;
  }

  void PutParameter() {
    const std::string value = TakeValue();
    if (text::ToUtf8("utf8mb4", value).replaced) Refuse("is not UTF-8");
    if (server_ == TargetKind::kOdbc && value.find('\\') != std::string::npos) {
      Refuse("holds a backslash, which some servers behind ODBC read as an escape");
    }
    if (has_dollar_quote_ && value.find('$') != std::string::npos) {
      Refuse("holds a $, which could end the dollar quotes before it");
    }
    if (quote_ != 0) return PutEscaped(value);
    if (follows_name() || (!rest_.empty() && IsOfName(rest_.front()))) {
      if (!std::ranges::all_of(value, IsOfName)) {
        Refuse("is part of a name, and holds more than letters, digits and _", "put the name in quotes");
      }
      bound_ += value;
      return;
    }
    const Spot spot = SpotBetween(bound_, rest_);
    if (spot == Spot::kWholeList) return PutList(value);
    if (spot == Spot::kCompared && HasForm(value, "-?[0-9]+( *, *-?[0-9]+)+")) {
      Refuse("is a list, of which only the first number would count",
             fmt::format("write IN (${{{0}}}), or '${{{0}}}' if it is text", name_));
    }
    // Beside a number MySQL would take text for one, while beside a numeric column it takes a string for a number.
    if (spot == Spot::kCompared || !HasForm(value, "-?(0|[1-9][0-9]*)(\\.[0-9]+)?")) return PutString(value);
    bound_ += bound_.ends_with('-') ? " " + value : value;
  }

  void PutString(std::string_view value) {
    quote_ = '\'';
    has_escapes_ = server_ == TargetKind::kMysql;
    bound_ += quote_;
    PutEscaped(value);
    bound_ += std::exchange(quote_, 0);
  }

  // An item in single quotes may hold commas.
  void PutList(std::string_view rest) {
    for (;; bound_ += ", ") {
      rest = Trimmed(rest);
      const std::size_t closing = rest.starts_with('\'') ? rest.find('\'', 1) : 0;
      const std::size_t comma = rest.find(',', closing);
      const std::string_view item = Trimmed(rest.substr(0, comma));
      if (item.empty() || (closing != 0 && closing != item.size() - 1)) {
        Refuse("is a list with an empty or half-quoted item", "write it as 1,2 or as 'a,b','c'");
      }
      PutString(closing == 0 ? item : item.substr(1, closing - 1));
      if (comma == std::string_view::npos) return;
      rest.remove_prefix(comma + 1);
    }
  }

  [[noreturn]] void Refuse(std::string_view cause, const std::string& remedy = "") const {
    throw Error(ErrorCode::kConfig, fmt::format("the parameter {} {}", name_, cause), remedy);
  }

  std::string_view rest_;
  TargetKind server_;
  const std::optional<Parameters>& parameters_;
  const NamedTable* table_;

  std::string bound_;
  std::string name_;          // Of the parameter at hand.
  char quote_ = 0;            // The one that is open.
  bool has_escapes_ = false;  // Whether a backslash is an escape within it.
  bool has_dollar_quote_ = false;
};

}  // namespace

std::string BindSql(std::string_view sql, TargetKind server, const std::optional<Parameters>& parameters,
                    const NamedTable* table) {
  return SqlBinder(sql, server, parameters, table).Bind();
}

bool ReadsClock(const std::string& sql) {
  return HasForm(sql,
                 "(.*[^a-z0-9_])?((now|curdate|curtime|sysdate) *\\(.*|unix_timestamp *\\( *\\).*|"
                 "(current_|utc_|local)(date|time|timestamp)([^a-z0-9_].*)?)");
}

bool MentionsTable(std::string_view sql, TargetKind server) {
  const NamedTable nameless;
  return BindSql(sql, server, std::nullopt, &nameless) != BindSql(sql, server, std::nullopt);
}

}  // namespace binlogsync::jobs
