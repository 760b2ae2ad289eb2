package dev.varve.node.http;

import dev.varve.proto.console.NodeStats;

/** Totals since the nodes started. A reader that wants rates asks twice. */
record Traffic(long recordsIn, long bytesIn, long bytesOut) {

    static Traffic of(NodeStats.Traffic counted) {
        return new Traffic(counted.getRecordsIn(), counted.getBytesIn(), counted.getBytesOut());
    }

    Traffic plus(Traffic other) {
        return new Traffic(recordsIn + other.recordsIn, bytesIn + other.bytesIn, bytesOut + other.bytesOut);
    }
}
