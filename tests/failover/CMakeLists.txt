binlogsync_test(failover_test test_support)
binlogsync_needs_programs(failover_test)
# Where both kinds of server take one path, one kind is left to scripts/test-long.
set(long_form *IsBehind*8_4 *WentOn*8_4 *DoesNotLog*8_4 *StartsAgain*8_4 *HidesNo*8_4 *Purged*mariadb)
list(JOIN long_form ":" long_form)
set_tests_properties(failover_test PROPERTIES ENVIRONMENT GTEST_FILTER=-${long_form})
