#include "target/postgres/fold_function.h"

#include <fmt/core.h>

#include "target/postgres/bound_table.h"
#include "target/postgres/sql_list.h"

namespace binlogsync::postgres {

void CreateFoldFunction(Connection& connection, const std::string& collation, const CollationFold& fold) {
  const std::string pairs =
      Listed(fold.replacements, [](const auto& pair) { return QuoteText(pair.first) + ", " + QuoteText(pair.second); });
  const std::string as_json =
      connection.Run(fmt::format("SELECT json_object(ARRAY[{}]::text[])::text", pairs)).Text(0, 0);

  // Printable ASCII, which is most keys, takes one call of translate().
  std::string from;
  std::string to;
  std::string is_simple = "value ~ '^[ -~]*$'";
  for (const auto& [character, replacement] : fold.replacements) {
    if (character.size() != 1 || character[0] < ' ' || character[0] > '~') continue;
    if (replacement.size() != 1) is_simple = "false";
    from += character;
    to += replacement;
  }
  const std::string body = fmt::format(
      "BEGIN RETURN rtrim(CASE WHEN {} THEN translate(value, {}, {}) ELSE (SELECT coalesce(string_agg(coalesce("
      "{}::jsonb ->> c, CASE WHEN {} AND octet_length(c) = 4 THEN chr(65533) ELSE c END), ''), '') "
      "FROM unnest(string_to_array(value, NULL)) c) END, '{}'); END",
      is_simple, QuoteText(from), QuoteText(to), QuoteText(as_json), fold.supplementary_alike,
      fold.ignores_trailing_spaces ? " " : "");
  connection.Execute(
      fmt::format("CREATE OR REPLACE FUNCTION {}(value text) RETURNS text LANGUAGE plpgsql IMMUTABLE STRICT AS {}",
                  FoldFunctionName(collation), QuoteText(body)));
}

}  // namespace binlogsync::postgres
