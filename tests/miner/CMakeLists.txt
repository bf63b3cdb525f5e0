binlogsync_test(miner_test cli miner test_support)
