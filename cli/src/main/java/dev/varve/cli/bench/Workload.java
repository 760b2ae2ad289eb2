package dev.varve.cli.bench;

import java.util.Map;

/**
 * What the producers send.
 *
 * @param keys how many different keys there are, or 0 for none
 * @param inFlight the most records that one producer has unacknowledged
 * @param rate records a second from all producers together, or {@link #UNPACED}
 * @param followed whether a consumer reads along, for the latency from end to end
 */
public record Workload(
        String topic,
        int producers,
        int recordBytes,
        int keys,
        int inFlight,
        long rate,
        boolean followed,
        Map<String, String> producerSettings) {
    public static final long UNPACED = 0;

    /** A value begins with the id of its run and the time at which it was due. */
    public static final int MIN_RECORD_BYTES = 2 * Long.BYTES;

    public boolean isPaced() {
        return rate != UNPACED;
    }
}
