binlogsync_test(batch_test batch)
