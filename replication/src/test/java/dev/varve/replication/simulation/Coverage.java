package dev.varve.replication.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.EnumMap;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * Counts what happened in a set of simulation runs. A simulation whose faults had stopped having any effect would pass
 * every seed, and these counts expose that. Thread-safe.
 */
public final class Coverage {
    /** Each required event happens in over a fifth of all seeds, so this many miss one less than once in 10^9 times. */
    private static final int SEEDS_TO_MEET_EVERY_EVENT = 100;

    private static final int SEEDS_TO_JUDGE_AVERAGES = 1000;

    public enum Event {
        SCHEDULED_TASK("scheduled tasks", 0),
        LEADER_EPOCH("leader epochs", 3),
        RECORD("records", 50),
        VOTER_CHANGE("voter changes", 0.25),
        LOST_REPLICA("replicas lost", 0.25),
        CORRUPTED_FILE("files corrupted", 0.25),
        WAL_FRAME("frames of the write-ahead log", 20),
        WAL_REPLAY("replays of the write-ahead log", 1),
        FORCED_PAST_DOUBT("elections forced for a lost voter together with doubt", 0),
        FORCED_PAST_LOSSES("elections forced because half of the voters were lost", 0),
        SKIPPED_HOLE("holes skipped by the operator", 0),
        ACKNOWLEDGED_WRITE("writes acknowledged", 50),
        DIRECTORY_MOVE("moves between directories", 1),
        START_WITHOUT_A_DISK("starts without a disk", 1),
        DELETED_RECORD("records deleted", 100),
        BUDGET_DELETION("deletions for a disk budget", 5),
        CONSUMED_RECORD("records deleted once their groups had read them", 50),
        GROUP_RESET("groups reset backwards", 0.5),
        FORECAST("deletions forecast", 10),
        RESTART_AT_LOG_START("restarts at the log start", 0.1),
        SUPERSEDED_RECORD("records compacted away", 5),
        DELETED_KEY("keys deleted", 5),
        COPIED_RECORD("records copied from a source", 10),
        STALE_COPIER("attempts to copy with settings from before the promotion", 0.1),
        COMMITTED_TRANSACTION("transactions committed", 10),
        ABORTED_TRANSACTION("transactions aborted", 3),
        TIMED_OUT_TRANSACTION("transactions timed out", 0.25),
        FENCED_PRODUCER("producers fenced", 0.25),
        REPLACED_PRODUCER_ID("producer ids replaced at the last epoch", 0.1),
        REMOVED_MARKER("markers compacted away", 5),
        REPEATED_MESSAGE("messages repeated or delayed", 10),
        HANDED_OVER_PARTITION("partitions that changed owner", 5),
        MIXED_GROUP("groups with members of both protocols", 0.1),
        COMPACTED_VARIANT("compacted variants replayed", 5);

        private final String label;

        /** The least that a simulation must produce for each seed, on average, to be worth running. 0 is no demand. */
        private final double minPerSeed;

        Event(String label, double minPerSeed) {
            this.label = label;
            this.minPerSeed = minPerSeed;
        }
    }

    private final Map<Event, Long> totals = new EnumMap<>(Event.class);
    private final Map<Event, Integer> seedsWithEvent = new EnumMap<>(Event.class);
    private int seeds;

    synchronized void add(Map<Event, ? extends Number> run) {
        seeds++;
        run.forEach((event, count) -> {
            totals.merge(event, count.longValue(), Long::sum);
            seedsWithEvent.merge(event, Long.signum(count.longValue()), Integer::sum);
        });
    }

    /** Demands only as much as the number of seeds can show, so that replaying one seed never fails here. */
    synchronized void assertSufficient() {
        totals.forEach((event, total) -> {
            if (event.minPerSeed > 0 && seeds >= SEEDS_TO_MEET_EVERY_EVENT) {
                assertThat(total).as("%s in %d seeds", event.label, seeds).isPositive();
            }
            if (seeds >= SEEDS_TO_JUDGE_AVERAGES) {
                assertThat((double) total / seeds)
                        .as("%s for each seed", event.label)
                        .isGreaterThanOrEqualTo(event.minPerSeed);
            }
        });
    }

    @Override
    public synchronized String toString() {
        return totals.keySet().stream()
                .map(event -> "  %,12d %s, in %.1f%% of the seeds"
                        .formatted(totals.get(event), event.label, 100.0 * seedsWithEvent.get(event) / seeds))
                .collect(Collectors.joining("\n"));
    }
}
