#pragma once

#include "tests/target/forms.h"

namespace binlogsync::test {

class MySqlFixture : public FormFixture {
 protected:
  MySqlSite& mysql_site() { return dynamic_cast<MySqlSite&>(*site); }

  // The output of a command that has to end with that status.
  std::string Command(const std::vector<std::string>& words, int status) {
    const Outcome outcome = pipeline->Run(words);
    EXPECT_EQ(outcome.status, status) << outcome.output;
    return outcome.output;
  }
};

}  // namespace binlogsync::test
