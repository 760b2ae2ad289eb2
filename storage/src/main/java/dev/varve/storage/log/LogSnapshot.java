package dev.varve.storage.log;

import dev.varve.storage.disk.FileFormat;
import dev.varve.storage.transaction.OpenTransactions;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * What a follower that restarts at the log start needs to know of the records before it. With no open transaction it is
 * the encoded producer table alone, which every release reads.
 *
 * <pre>
 * otherwise, in a FileFormat envelope, "VTXN" version 1:   the OpenTransactions, and then the ProducerStateTable
 * </pre>
 */
record LogSnapshot(OpenTransactions open, ByteBuffer producers) {
    private static final FileFormat FORMAT = new FileFormat(0x5654584e, 1); // "VTXN"

    ByteBuffer encode() {
        if (open.isEmpty()) {
            return producers;
        }
        ByteBuffer list = open.encode();
        return FORMAT.wrap(ByteBuffer.allocate(list.remaining() + producers.remaining())
                .put(list)
                .put(producers.duplicate())
                .flip());
    }

    static LogSnapshot decode(ByteBuffer encoded) throws IOException {
        return FORMAT.unwrap(encoded, "a log's snapshot")
                .map(body -> new LogSnapshot(OpenTransactions.readFrom(body), body.slice()))
                .orElse(new LogSnapshot(OpenTransactions.NONE, encoded));
    }
}
