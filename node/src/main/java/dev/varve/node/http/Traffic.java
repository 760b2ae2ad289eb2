package dev.varve.node.http;

import dev.varve.proto.console.NodeStats;

/** Counters since the nodes started. For a rate, a client takes the difference between two answers. */
record Traffic(long recordsIn, long bytesIn, long bytesOut) {

    static Traffic of(NodeStats.Traffic counted) {
        return new Traffic(counted.getRecordsIn(), counted.getBytesIn(), counted.getBytesOut());
    }

    Traffic plus(Traffic other) {
        return new Traffic(recordsIn + other.recordsIn, bytesIn + other.bytesIn, bytesOut + other.bytesOut);
    }
}
