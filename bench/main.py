"""Measures the built programs with default settings beside their peers, and prints a Markdown table.

oltp      catching up on 100,000 sysbench oltp_write_only transactions, on 4 tables of 250,000 rows
bulk      catching up on 1,000,000 rows inserted 1,000 to a transaction
snapshot  copying a table of 2,000,000 rows, ending with its primary key
verify    comparing those rows, beside their snapshot
latency   from commit to visible, at 200 single-row transactions a second; its ratio is of the p99

Source (MySQL 8.4), tool and target (PostgreSQL) share this machine, over loopback. Times include starting the programs.
With --greenplum the target is that cluster, and the peer of oltp is a prepared statement for each row.
"""

import argparse
import os
import signal
import sys

from workloads import GREENPLUM_WORKLOADS, WORKLOADS, Result, Settings


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--workload", action="append", choices=WORKLOADS, help="may be repeated (default: all)")
    parser.add_argument("--no-peers", action="store_true", help="measure binlogsync alone")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the sizes (default: 1)")
    parser.add_argument("--runs", type=int, default=3, help="the median of this many is reported (default: 3)")
    parser.add_argument("--indexes", action="store_true",
                        help="have binlogsync keep oltp's secondary indexes in the target, as the replica always does")
    parser.add_argument("--greenplum", type=int, metavar="PORT",
                        help="run oltp and snapshot into a throwaway cluster on loopback that trusts gpadmin and cdc")
    arguments = parser.parse_args()
    if not arguments.scale > 0 or arguments.runs < 1:
        parser.error("--scale and --runs must be above zero")
    available = GREENPLUM_WORKLOADS if arguments.greenplum else list(WORKLOADS)
    if not set(arguments.workload or []) <= set(available):
        parser.error(f"--greenplum runs only {' and '.join(available)}")
    settings = Settings(arguments.scale, arguments.runs, not arguments.no_peers, arguments.indexes, arguments.greenplum)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # Unwinds, which stops the servers.

    print(f"{len(os.sched_getaffinity(0))} cores, {settings}\n")
    print("| Workload | Tool | Result | binlogsync's speed over it | Peak MB |\n|---|---|---|---|---|", flush=True)
    for name in arguments.workload or available:
        ours: Result | None = None
        for result in WORKLOADS[name](settings):
            ratio = f"{ours.speed / result.speed:.2f}x" if ours else ""
            ours = ours or result
            peaks = ", ".join(f"{program} {peak:.0f}" for program, peak in result.peak_megabytes.items())
            print(f"| {name} | {result.tool} | {result.figure} | {ratio} | {peaks} |", flush=True)


if __name__ == "__main__":
    main()
