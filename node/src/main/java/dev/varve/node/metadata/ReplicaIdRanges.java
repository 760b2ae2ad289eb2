package dev.varve.node.metadata;

import java.util.List;
import java.util.stream.Stream;

/**
 * The numbers that the controller has issued, as replica ids and as versions of targets. A forced election may lose the
 * events that issued the last few, so each era has a range of its own.
 *
 * @param eraEnds for each earlier era, the first number that it is not known to have issued
 */
public record ReplicaIdRanges(long next, List<Long> eraEnds) {
    static final ReplicaIdRanges NONE = new ReplicaIdRanges(1, List.of());
    private static final int ERA_SHIFT = 40;

    static long firstOf(int era) {
        return (long) era << ERA_SHIFT;
    }

    public int era() {
        return eraEnds.size();
    }

    public boolean isOfThisEra(long id) {
        return id >= firstOf(era());
    }

    public boolean contains(long id) {
        long era = id >> ERA_SHIFT;
        return id > 0 && id < (era < era() ? eraEnds.get((int) era) : next);
    }

    ReplicaIdRanges including(long id) {
        return id < next ? this : new ReplicaIdRanges(id + 1, eraEnds);
    }

    ReplicaIdRanges inEra(int era) {
        return era <= era()
                ? this
                : new ReplicaIdRanges(
                                firstOf(era() + 1),
                                Stream.concat(eraEnds.stream(), Stream.of(next)).toList())
                        .inEra(era);
    }
}
