"""Measures the built programs with default settings beside their peers, and prints a Markdown table.

oltp       catching up on 100,000 sysbench oltp_write_only transactions, on 4 tables of 250,000 rows
bulk       catching up on 1,000,000 rows inserted 1,000 to a transaction
mixed      catching up on changes to a table of many types, and to a wide one
snapshot   copying a table of 2,000,000 rows, ending with its primary key; also by copy and mysql2pgsql, and verify
latency    from commit to visible at 200 single-row transactions a second (the ratio is of the p99); idling; resuming
streams    catching up on less usual tables and into other targets, once each
copies     the same for snapshots
greenplum  oltp, snapshot and serve into the cluster that --greenplum names

Source (MySQL 8.4), tool and target (PostgreSQL) share this machine, over loopback. Times include starting the programs.
A run fails if any target differs from the source.
"""

import argparse
import os
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

import chart
from catch_up import bulk, mixed, oltp, oltp_into_greenplum
from live import latency
from results import Result, Role, Settings
from servers import Greenplum
from snapshots import snapshot, snapshot_into_greenplum
from survey import copies, streams


def greenplum(settings: Settings) -> Iterator[Result]:
    if settings.greenplum:
        with Greenplum(settings.greenplum) as target:
            yield from oltp_into_greenplum(settings, target)
            yield from snapshot_into_greenplum(settings, target)


WORKLOADS = {work.__name__: work for work in (oltp, bulk, mixed, snapshot, latency, streams, copies, greenplum)}


def parse_arguments() -> argparse.Namespace:
    def program(text: str) -> Path:
        if not os.access(text, os.X_OK):
            raise argparse.ArgumentTypeError(f"{text} is not a program")
        return Path(text).resolve()

    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--workload", action="append", choices=WORKLOADS, help="may be repeated (default: all)")
    parser.add_argument("--no-peers", action="store_true", help="leave out the usual peers and the database's limit")
    parser.add_argument("--pg-chameleon", type=program, metavar="PATH", help="also measure this `chameleon`, once")
    parser.add_argument("--rds-dbsync", type=program, metavar="PATH", help="also measure this `mysql2pgsql`")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the sizes (default: 1)")
    parser.add_argument("--runs", type=int, default=3, help="the median of this many is reported (default: 3)")
    parser.add_argument("--indexes", action="store_true",
                        help="have binlogsync and the replica keep oltp's secondary index, which otherwise neither does")
    parser.add_argument("--greenplum", type=int, metavar="PORT",
                        help="a throwaway cluster on loopback that trusts gpadmin and cdc")
    parser.add_argument("--chart", type=Path, default=Path("build/speed.svg"), help="(default: build/speed.svg)")
    arguments = parser.parse_args()
    if not arguments.scale > 0 or arguments.runs < 1:
        parser.error("--scale and --runs must be above zero")
    if "greenplum" in (arguments.workload or []) and not arguments.greenplum:
        parser.error("the workload greenplum needs --greenplum PORT")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    settings = Settings(arguments.scale, arguments.runs, not arguments.no_peers, arguments.indexes, arguments.greenplum,
                        arguments.pg_chameleon, arguments.rds_dbsync)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # Unwinds, which stops the servers.

    print(f"{len(os.sched_getaffinity(0))} cores, scale {settings.scale:g}, medians of {settings.runs}\n")
    print("| Work | Tool | Result | binlogsync's speed over it | Peak MB |\n|---|---|---|---|---|", flush=True)
    results = []
    for name in arguments.workload or WORKLOADS:
        for result in WORKLOADS[name](settings):
            results.append(result)
            ours = next(earlier for earlier in reversed(results) if earlier.role is Role.PRODUCT)
            ratio = "" if ours is result else f"{ours.speed / result.speed:.2f}x"
            peaks = ", ".join(f"{program} {peak:.0f}" for program, peak in result.peak_megabytes.items())
            print(f"| {result.work} | {result.tool} | {result.figure} | {ratio} | {peaks} |", flush=True)
    chart.draw(results, arguments.chart)


if __name__ == "__main__":
    main()
