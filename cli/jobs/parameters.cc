#include "cli/jobs/parameters.h"

#include <cctype>

#include "common/model/error.h"

namespace binlogsync::jobs {
namespace {

std::vector<std::string> SplitIntoWords(const std::string& text) {
  std::vector<std::string> words(1);
  char quote = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char character = text[at];
    if (character == '\\' && quote != '\'' && text.find_first_of(quote == 0 ? "\\\"' " : "\\\"", at + 1) == at + 1) {
      words.back() += text[++at];
    } else if (quote == 0 ? character == '\'' || character == '"' : character == quote) {
      quote = quote == 0 ? character : '\0';
    } else if (quote == 0 && std::isspace(static_cast<unsigned char>(character)) != 0) {
      words.emplace_back();
    } else {
      words.back() += character;
    }
  }
  if (quote != 0) throw Error(ErrorCode::kConfig, "-p: a quote is not closed");
  std::erase(words, "");
  return words;
}

// Returns false unless it has a name and an equals sign.
bool Assign(Parameters& parameters, const std::string& assignment) {
  const std::size_t equals = assignment.find('=');
  if (equals == 0 || equals == std::string::npos) return false;
  parameters[assignment.substr(0, equals)] = assignment.substr(equals + 1);
  return true;
}

}  // namespace

Parameters ParseParameters(const std::vector<std::string>& defines, const std::vector<std::string>& settings) {
  Parameters parameters;
  for (const std::string& text : defines) {
    for (const std::string& word : SplitIntoWords(text)) {
      if (word.starts_with("-D") && Assign(parameters, word.substr(2))) continue;
      throw Error(ErrorCode::kConfig, "-p: each word must be -Dname=value",
                  "put a value that holds spaces in quotes: -p \"-Dsince='2024-01-01 08:00:00'\"");
    }
  }
  for (const std::string& setting : settings) {
    if (!Assign(parameters, setting)) throw Error(ErrorCode::kConfig, "--set: expected name=value");
  }
  return parameters;
}

}  // namespace binlogsync::jobs
