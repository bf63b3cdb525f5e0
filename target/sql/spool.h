#pragma once

#include <cstdio>
#include <memory>
#include <string>
#include <vector>

namespace binlogsync::sql {

// Holds rows between reading them and using the connection again: the first page in memory, and the rest in a file.
class Spool {
 public:
  void Add(std::string row);

  // The next page; an empty one at the end. No row may be added after it.
  std::vector<std::string> Take();

 private:
  std::vector<std::string> first_page_;
  std::size_t first_page_bytes_ = 0;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
  std::size_t rows_in_file_ = 0;
  bool is_rewound_ = false;
};

}  // namespace binlogsync::sql
