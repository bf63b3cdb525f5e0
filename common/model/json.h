#pragma once

// Stores structs as JSON objects by their Boost.Describe members. It is slow to compile: include it from few files.

#include <boost/describe.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <boost/mp11/algorithm.hpp>
#include <optional>
#include <string>
#include <vector>

#include "common/model/error.h"
#include "common/model/position.h"
#include "common/model/selection.h"
#include "common/model/table.h"

namespace binlogsync {

BOOST_DESCRIBE_STRUCT(TableName, (), (database, table))
BOOST_DESCRIBE_STRUCT(Position, (), (file, offset, gtids, server, file_time))
BOOST_DESCRIBE_STRUCT(ResumePoint, (), (position, oldest_prepared))
BOOST_DESCRIBE_STRUCT(Selection, (), (databases, include, exclude, ignore_case))

namespace json_detail {

template <class T>
using Members = boost::describe::describe_members<T, boost::describe::mod_public>;

template <class T>
boost::json::value Write(const T& from) {
  if constexpr (std::is_enum_v<T>) {
    return static_cast<std::int64_t>(from);
  } else if constexpr (std::is_arithmetic_v<T>) {
    return from;
  } else if constexpr (std::is_same_v<T, std::string>) {
    return boost::json::string(from);
  } else if constexpr (std::is_same_v<T, GtidSet>) {
    return Write(from.ToString());
  } else if constexpr (requires { from.has_value(); }) {
    return from ? Write(*from) : boost::json::value();
  } else if constexpr (requires { from.begin(); }) {
    boost::json::array items;
    for (const auto& item : from) items.push_back(Write(item));
    return items;
  } else {
    boost::json::object members;
    boost::mp11::mp_for_each<Members<T>>([&](auto member) { members[member.name] = Write(from.*member.pointer); });
    return members;
  }
}

template <class T>
void Read(const boost::json::value& from, T& to) {
  if constexpr (std::is_enum_v<T>) {
    to = static_cast<T>(from.as_int64());
  } else if constexpr (std::is_same_v<T, bool>) {
    to = from.as_bool();
  } else if constexpr (std::is_arithmetic_v<T>) {
    to = from.to_number<T>();
  } else if constexpr (std::is_same_v<T, std::string>) {
    to = from.as_string();
  } else if constexpr (std::is_same_v<T, GtidSet>) {
    to = GtidSet::Parse(from.as_string());
  } else if constexpr (requires { to.has_value(); }) {
    if (!from.is_null()) Read(from, to.emplace());
  } else if constexpr (requires { to.begin(); }) {
    for (const auto& item : from.as_array()) Read(item, to.emplace_back());
  } else {
    boost::mp11::mp_for_each<Members<T>>([&](auto member) {
      if (const auto* found = from.as_object().if_contains(member.name)) Read(*found, to.*member.pointer);
    });
  }
}

}  // namespace json_detail

// Strings pass through byte for byte, so the result is valid UTF-8 only if they are.
template <class T>
std::string ToJson(const T& from) {
  return boost::json::serialize(json_detail::Write(from));
}

// Members that the text lacks keep their defaults, so a stored struct may gain members. Throws kCorruptData.
template <class T>
T FromJson(std::string_view text) {
  try {
    boost::json::parse_options options;
    options.allow_invalid_utf8 = true;
    T to{};
    json_detail::Read(boost::json::parse(text, {}, options), to);
    return to;
  } catch (const std::exception& error) {
    throw Error(ErrorCode::kCorruptData, std::string("stored state does not parse: ") + error.what());
  }
}

}  // namespace binlogsync
