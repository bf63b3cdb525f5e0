#include "cli/jobs/bound_sql.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <sstream>

#include "common/config/setting.h"
#include "common/model/error.h"
#include "common/text/charset.h"

namespace binlogsync::jobs {
namespace {

constexpr std::string_view kTableWord = "@table";

bool IsOfName(unsigned char byte) { return std::isalnum(byte) != 0 || byte == '_' || byte > 127; }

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
    } else if (HasForm(value, "-?(0|[1-9][0-9]*)(\\.[0-9]+)?")) {
      bound_ += bound_.ends_with('-') ? " " + value : value;
    } else {
      quote_ = '\'';
      has_escapes_ = server_ == TargetKind::kMysql;
      bound_ += quote_;
      PutEscaped(value);
      bound_ += std::exchange(quote_, 0);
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

Deletion DeletionBy(std::string_view sql, const TableName& table) {
  std::string plain = LowerName(sql);
  std::erase_if(plain, [](char character) { return character == '`' || character == '"'; });
  std::istringstream words(plain);
  std::string verb;
  std::string name;
  words >> verb >> name;
  if (verb != "delete" && verb != "truncate") return Deletion::kNone;
  if (name == "from" || name == "table") words >> name;
  if (name != kTableWord && !SameName(name, table.table) && !SameName(name, table.ToString())) return Deletion::kNone;
  return words >> name && name != "restart" ? Deletion::kSomeRows : Deletion::kAllRows;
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
