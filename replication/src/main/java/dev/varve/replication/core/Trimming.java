package dev.varve.replication.core;

import java.util.Comparator;
import java.util.Map;
import java.util.Optional;
import java.util.function.ToLongFunction;

/** The leader's part in deleting and compacting: it turns the replicas' opinions into bounds for all of them. */
final class Trimming {
    private final Context context;
    private final Map<ReplicaId, Feed> feeds;
    private LogStart agreed;
    private Markers markers;

    Trimming(Context context, Map<ReplicaId, Feed> feeds) {
        this.context = context;
        this.feeds = feeds;
        // The marker's appends carry this start, so a majority has it before any client is served.
        this.agreed = context.log.state().logStart();
        this.markers = context.log.markers();
    }

    /** The log start that a majority has stored, and that every later leader will therefore hear of. */
    LogStart agreedStart() {
        return agreed;
    }

    /** The markers from that start on, of which the stored ones may lack the first few. */
    Markers markers() {
        return markers;
    }

    /** One replica's wrong clock or stale settings delete nothing. */
    void heedOpinions() {
        ofMajority(Opinion::deleteBelow)
                .ifPresent(opinion -> context.log.raiseStart(
                        new LogStart(opinion.deleteBelow(), opinion.deleteBelow(), opinion.cause(), opinion.limit())));

        // All of them, and not a majority: a replica that is away would bring a deleted key back.
        long everywhere = context.opinion.compactedOffset();
        for (Feed feed : feeds.values()) {
            everywhere = Math.min(everywhere, feed.opinion().compactedOffset());
        }
        long compactBelow = ofMajority(Opinion::compactableBelow)
                .map(Opinion::compactableBelow)
                .orElse(0L);
        context.clear(new Clearance(everywhere, compactBelow, compactBelow == 0 ? 0 : context.opinion.configVersion()));
    }

    /** The opinion with the highest offset that a majority reaches, under the leader's settings. */
    private Optional<Opinion> ofMajority(ToLongFunction<Opinion> offset) {
        return context.voters().stream()
                .map(voter -> feeds.containsKey(voter) ? feeds.get(voter).opinion() : context.opinion)
                .filter(opinion -> opinion.configVersion() == context.opinion.configVersion())
                .sorted(Comparator.comparingLong(offset).reversed())
                .skip(context.majority() - 1L)
                .findFirst();
    }

    void countStoredStarts() {
        LogStart own = context.log.state().logStart();
        if (agreed.includes(own)) {
            return;
        }
        context.voters().stream()
                .map(voter -> feeds.containsKey(voter) ? feeds.get(voter).knownLogStart() : own)
                .map(stored -> own.includes(stored) ? stored : own)
                .sorted(Comparator.comparingLong(LogStart::offset)
                        .thenComparingLong(LogStart::base)
                        .reversed())
                .skip(context.majority() - 1L)
                .findFirst()
                .ifPresent(stored -> agreed = agreed.max(stored));
        markers = markers.from(agreed.base());
    }
}
